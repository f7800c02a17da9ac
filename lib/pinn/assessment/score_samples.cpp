#include "pinn/assessment/score_samples.hpp"

#include <algorithm>
#include <cmath>

#include "equation/axes.hpp"
#include "equation/free_constants.hpp"
#include "pinn/sampling.hpp"

namespace residua {

std::vector<Expression> score_expressions(const Problem& problem) {
  const std::vector<Expression> all = fields_and_scores(problem);
  return {all.begin() + std::ssize(problem.fields), all.end()};
}

Tensor sample_points(const Problem& problem, const std::vector<Axis>& box, int64_t count,
                     const RandomStream& random) {
  constexpr double groups = 16;
  const Tensor points =
      draw_stratified_points(Place(problem).within(box), count, random.child("samples"));
  const int64_t ranges = std::ssize(parameter_axes(problem));
  const int64_t shared = ranges + (problem.has_time() ? 1 : 0);
  if (shared == 0 || fields_with_free_constants(problem).empty()) return points;
  const double levels = std::max(2.0, std::floor(std::pow(groups, 1.0 / shared)));
  if (problem.has_time()) {
    const Axis& time = box.front();
    const double step = (time.max - time.min) / levels;
    points.select(1, 0).sub_(time.min).div_(step).floor_().add_(0.5).mul_(step).add_(time.min);
  }
  for (int64_t a = std::ssize(box) - ranges; a < std::ssize(box); ++a) {
    const Tensor x = points.select(1, a);
    x.copy_(position_along(box[a], ((share_along(box[a], x) * levels).floor() + 0.5) / levels));
  }
  return points;
}

Tensor sampled_scores(const Problem& problem, const std::vector<TrainedWindow>& windows) {
  std::vector<Axis> box = problem.axes;
  box.front().max = windows.back().end;
  const Tensor points = sample_points(problem, box, 1024, RandomStream(0));
  const std::vector<Expression> scores = score_expressions(problem);
  return without_free_constants(
      problem, scores, piecewise_values(windows, scores, problem, points).nan_to_num(0, 0, 0),
      points);
}

}  // namespace residua
