#include "jobs/training/run_scorer.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// The reference at the times on which a window is scored.
GridSolution part_of(const GridSolution& reference, const Problem& problem, const Windows& windows,
                     int64_t window) {
  if (windows.count == 1) return reference;
  const Tensor& times = reference.coordinates.front().values;
  Tensor is_inside = windows.of_times(problem, times) == window;
  if (window + 1 == windows.trained && windows.scores_end) {
    const Axis& axis = problem.axes.front();
    is_inside |= (times - windows.start(problem, window + 1)).abs() <= 1e-6 * (axis.max - axis.min);
  }
  return reference.at_rows(is_inside.nonzero().flatten());
}

}  // namespace

RunScorer::RunScorer(const TrainingJob& job, const GridSolution& reference,
                     at::TensorOptions options)
    : job_(job) {
  const Windows& windows = job.recipe().course.windows;
  sizes_ = at::zeros({windows.count, std::ssize(reference.scores)}, at::kDouble);
  scorers_.resize(windows.trained);
  for (int64_t w = 0; w < windows.trained; ++w) {
    const GridSolution part = part_of(reference, job.problem(), windows, w);
    if (part.coordinates.front().values.numel() == 0) continue;
    sizes_[w].copy_(scorers_[w].emplace(job.problem(), part, options).squared_sizes());
  }
  if (std::ranges::none_of(scorers_, &std::optional<Scorer>::has_value)) {
    throw InputError({.place = "`windows.trained`",
                      .cause = "the reference has no time within the windows that are trained",
                      .remedy = "train more windows, or give a reference with earlier times"});
  }
}

Tensor RunScorer::squared_gaps(int64_t window, const Tensor& theta) const {
  const std::optional<Scorer>& scorer = scorers_[window];
  if (!scorer) return sizes_[window];
  const Network network = window_network(job_.problem(), job_.recipe(), window);
  return scorer->squared_gaps({network, theta}).cpu();
}

RunErrors RunScorer::errors(const Trainer& trainer, Track& track) const {
  const int64_t now = trainer.leg().window;
  const Tensor gaps = sizes_.clone();  // [windows, scores]
  for (int64_t w = 0; w < now; ++w) {
    if (w == std::ssize(track.finished_gaps)) {
      track.finished_gaps.push_back(squared_gaps(w, trainer.finished()[w].*track.parameters));
    }
    gaps[w].copy_(track.finished_gaps[w]);
  }
  const Trainer::Finished present{trainer.parameters(), trainer.averaged_parameters()};
  gaps[now].copy_(squared_gaps(now, present.*track.parameters));

  const Tensor headline = at::tensor(job_.headline());
  const Tensor stacked_gaps = gaps.index_select(1, headline).sum(1);
  const Tensor stacked_sizes = sizes_.index_select(1, headline).sum(1);
  const Tensor by_window = (stacked_gaps / stacked_sizes).sqrt();
  by_window.slice(0, now + 1).fill_(NAN);
  return {.headline = (stacked_gaps.sum() / stacked_sizes.sum()).sqrt(),
          .by_score = (gaps.sum(0) / sizes_.sum(0)).sqrt(),
          .by_window = by_window};
}

}  // namespace residua
