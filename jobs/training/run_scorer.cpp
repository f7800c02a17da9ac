#include "jobs/training/run_scorer.hpp"

#include "equation/free_constants.hpp"
#include "jobs/reference/solution_points.hpp"
#include "pinn/assessment/score_samples.hpp"

namespace residua {
namespace {

/// The coordinates and scores at the times that are trained.
GridSolution scored_part(GridSolution reference, const Problem& problem, const Windows& windows) {
  reference.fields.clear();
  if (windows.count == 1) return reference;
  const Tensor& times = reference.coordinates.front().values;
  Tensor is_inside = windows.of_times(problem, times) < windows.trained;
  if (windows.scores_end) {
    const Axis& axis = problem.axes.front();
    is_inside |=
        (times - windows.start(problem, windows.trained)).abs() <= 1e-6 * (axis.max - axis.min);
  }
  if (!is_inside.any().item<bool>()) {
    throw InputError({.place = "`windows.trained`",
                      .cause = "the reference has no time within the windows that are trained",
                      .remedy = "train more windows, or give a reference with earlier times"});
  }
  return reference.at_rows(is_inside.nonzero().flatten());
}

/// Without free constants. Shape: [scores, n].
Tensor score_values(const GridSolution& solution, const Problem& problem) {
  Tensor values = at::stack(values_of(solution.scores)).flatten(1);
  if (fields_with_free_constants(problem).empty()) return values;
  return without_free_constants(problem, score_expressions(problem), values, points_of(solution));
}

}  // namespace

RunScorer::RunScorer(const TrainingJob& job, const GridSolution& reference)
    : job_(job),
      reference_(scored_part(reference, job.problem(), job.schedule().windows)),
      sizes_(score_values(reference_, job.problem()).square().sum(1)) {}

RunScorer::Measured RunScorer::measure(const TrainedWindow& window, const Tensor& rows) const {
  const Tensor none = at::zeros_like(sizes_);
  Measured measured{.theta = window.theta, .rows = rows, .gaps = none, .sizes = none};
  if (rows.numel() == 0) return measured;
  const bool is_whole = rows.size(0) == reference_.coordinates.front().values.size(0);
  const GridSolution part = is_whole ? reference_ : reference_.at_rows(rows);
  const Problem& problem = job_.problem();
  const std::vector<Expression> scores = score_expressions(problem);
  const Tensor points = points_of(part);
  const Tensor expected = score_values(part, problem);
  const Tensor predicted = without_free_constants(
      problem, scores, window.values(scores, problem, points).to(at::kCPU, at::kDouble), points);
  measured.gaps = (predicted - expected).square_().sum(1);
  measured.sizes = expected.square().sum(1);
  return measured;
}

RunErrors RunScorer::errors(const std::vector<TrainedWindow>& windows) {
  const Problem& problem = job_.problem();
  const Windows& planned = job_.schedule().windows;
  Tensor owners = windows_at(windows, reference_.coordinates.front().values);
  const double end = planned.start(problem, planned.trained);
  if (windows.back().end >= end - 1e-9 * (end - windows.front().start)) {
    owners = owners.clamp_max(std::ssize(windows) - 1);
  }
  measured_.resize(windows.size());
  const Tensor gaps = at::empty({std::ssize(windows), sizes_.size(0)}, at::kDouble);
  const Tensor sizes = at::empty_like(gaps);
  for (int64_t w = 0; w < std::ssize(windows); ++w) {
    const Tensor rows = (owners == w).nonzero().flatten();
    Measured& kept = measured_[w];
    if (!kept.theta.is_same(windows[w].theta) || !kept.rows.equal(rows)) {
      kept = measure(windows[w], rows);
    }
    gaps[w].copy_(kept.gaps);
    sizes[w].copy_(kept.sizes);
  }
  Tensor all_gaps = gaps.sum(0);
  if ((owners == std::ssize(windows)).any().item<bool>()) {
    all_gaps += (sizes_ - sizes.sum(0)).clamp_min(0);
  }
  const Tensor headline = at::tensor(job_.headline());
  const auto stacked = [&](const Tensor& by_score) {
    return by_score.index_select(-1, headline).sum(-1);
  };
  return {.headline = (stacked(all_gaps) / stacked(sizes_)).sqrt(),
          .by_score = (all_gaps / sizes_).sqrt(),
          .by_window = (stacked(gaps) / stacked(sizes)).sqrt()};
}

}  // namespace residua
