#pragma once
// Proxies that use a case's correction wrongly, or only in part. They show that it is the
// correction's direction, for this very input, that recovers the ranking.

#include <span>

#include "rank/physics.hpp"

namespace residua {

/// A case's correction, as its task sees it. Shapes: task.
struct TaskStep {
  Tensor anchor;  ///< C w.
  Tensor step;    ///< C delta.
};

/// C(w + alpha delta) for each alpha, then the reversed C(w - delta), then the shuffled
/// C w + `foreign_step`, which is another input's C delta. Shape: [alphas + 2, task].
Tensor control_proxies(const TaskStep& own, std::span<const double> alphas,
                       const Tensor& foreign_step);

/// The root of the mean over the frames of each trajectory's squared distance from `truth`.
/// Shapes: state, [N, state] -> [N].
Tensor trajectory_distances(const Physics& physics, const Tensor& truth, const Tensor& states);

}  // namespace residua
