#include "pinn/trained_window.hpp"

#include <algorithm>

#include "pinn/readout.hpp"

namespace residua {

std::vector<Axis> TrainedWindow::axes_of(const Problem& problem) const {
  std::vector<Axis> axes = problem.axes;
  axes.front().min = start;
  axes.front().max = end;
  return axes;
}

Tensor TrainedWindow::values(const std::vector<Expression>& expressions, const Problem& problem,
                             const Tensor& points) const {
  std::vector<Expression> in_outputs;
  in_outputs.reserve(expressions.size());
  for (const Expression& expression : expressions) {
    in_outputs.push_back(through_network(expression, problem, scales));
  }
  return Readout(in_outputs, problem.parameters)
      .values({network, theta}, upload(points, theta.options()));
}

std::vector<TrainedWindow> equal_windows(const Problem& problem, const Windows& windows,
                                         const Network& first, const std::vector<Tensor>& thetas) {
  std::vector<TrainedWindow> trained;
  trained.reserve(thetas.size());
  for (int64_t w = 0; w < std::ssize(thetas); ++w) {
    trained.push_back(
        {.start = windows.start(problem, w),
         .end = w + 1 == windows.count ? problem.axes.front().max : windows.start(problem, w + 1),
         .network = windows.shifted(first, problem, w),
         .theta = thetas[w],
         .scales = {.sizes = problem.output_sizes}});
  }
  return trained;
}

Tensor windows_at(const std::vector<TrainedWindow>& windows, const Tensor& times) {
  const double span = windows.back().end - windows.front().start;
  std::vector<double> ends;
  ends.reserve(windows.size());
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const TrainedWindow& next = windows[std::min(w + 1, windows.size() - 1)];
    const double shorter = std::min(windows[w].end - windows[w].start, next.end - next.start);
    ends.push_back(windows[w].end - std::min(1e-6 * span, 1e-4 * shorter));
  }
  return at::bucketize(times.contiguous(), at::tensor(ends), /*out_int32=*/false, /*right=*/true);
}

Tensor piecewise_values(const std::vector<TrainedWindow>& windows,
                        const std::vector<Expression>& expressions, const Problem& problem,
                        const Tensor& points) {
  const auto from = [&](const TrainedWindow& window, const Tensor& own) {
    return window.values(expressions, problem, own).to(at::kCPU, at::kDouble);
  };
  if (windows.size() == 1) return from(windows.front(), points);
  const Tensor owner = windows_at(windows, points.select(1, 0)).clamp_max(std::ssize(windows) - 1);
  Tensor values = at::empty({std::ssize(expressions), points.size(0)}, at::kDouble);
  for (int64_t w = 0; w < std::ssize(windows); ++w) {
    const Tensor rows = (owner == w).nonzero().flatten();
    if (rows.numel() > 0)
      values.index_copy_(1, rows, from(windows[w], points.index_select(0, rows)));
  }
  return values;
}

std::vector<Expression> field_expressions(const Problem& problem) {
  std::vector<Expression> fields = fields_and_scores(problem);
  fields.resize(problem.fields.size());
  return fields;
}

}  // namespace residua
