#include "pinn/trained_window.hpp"

#include <algorithm>

#include "equation/probe.hpp"
#include "pinn/readout.hpp"

namespace residua {

std::vector<Axis> TrainedWindow::axes_of(const Problem& problem) const {
  std::vector<Axis> axes = problem.axes;
  axes.front().min = start;
  axes.front().max = end;
  return axes;
}

Expression TrainedWindow::in_outputs(const Expression& expression, const Problem& problem) const {
  if (regions() == 1) return through_network(expression, problem, scales);
  std::vector<Expression> by_region(regions());
  for (int r = 0; r < regions(); ++r)
    by_region[r] = in_region(expression, problem, structure->regions, r);
  return through_network(structure->regions.map.piecewise(by_region),
                         with_copied_fields(problem, structure->regions), region_scales);
}

SplitProblem TrainedWindow::trained(const Problem& problem) const {
  SplitProblem split = split_by_regions(problem, structure->regions);
  split.problem = as_trained(split.problem, output_scales());
  return split;
}

Tensor TrainedWindow::values(const std::vector<Expression>& expressions, const Problem& problem,
                             const Tensor& points) const {
  std::vector<Expression> outputs;
  outputs.reserve(expressions.size());
  for (const Expression& expression : expressions)
    outputs.push_back(in_outputs(expression, problem));
  // A point on an interface is moved off it, so that its branches and its region agree.
  const Tensor own = regions() == 1 ? points
                                    : moved_inside(problem.geometry.get(), points)
                                          .lerp(probe_points(problem.axes)[0], interface_shift);
  return Readout(outputs, problem.parameters)
      .values({network, theta}, upload(own, theta.options()));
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

std::vector<double> window_ends(const std::vector<TrainedWindow>& windows) {
  const double span = windows.back().end - windows.front().start;
  std::vector<double> ends;
  ends.reserve(windows.size());
  for (std::size_t w = 0; w < windows.size(); ++w) {
    const TrainedWindow& next = windows[std::min(w + 1, windows.size() - 1)];
    const double shorter = std::min(windows[w].end - windows[w].start, next.end - next.start);
    ends.push_back(windows[w].end - std::min(1e-6 * span, 1e-4 * shorter));
  }
  return ends;
}

Tensor windows_at(const std::vector<TrainedWindow>& windows, const Tensor& times) {
  return at::bucketize(times.contiguous(), at::tensor(window_ends(windows)), /*out_int32=*/false,
                       /*right=*/true);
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
