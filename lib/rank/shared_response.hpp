#pragma once
// The method of "Shared Physics Responses Recover Hidden Rankings in Neural Operator Libraries":
// one Newton step from a state that stands for the whole library gives a proxy for the solution.

#include <array>
#include <string_view>

#include "rank/physics.hpp"

namespace residua {

/// The i that minimises sum_j |y_i - y_j|; the lowest one among sums within 1e-12 of the least.
/// Shapes: [N, task], task.
int64_t medoid(const Tensor& tasks, const Tensor& weights);

/// A rule for the state w at which the physics is linearised. Shapes: [N, state] -> state.
struct Anchor {
  std::string_view name;
  Tensor (*choose)(const Physics& physics, const Tensor& states);
};

/// The mean and the medoid.
extern const std::array<Anchor, 2> anchors;

struct Response {
  Tensor proxy;   ///< q, an estimate of C u whose error is quadratic in the anchor's. Shape: task.
  Tensor scores;  ///< S_i = |q - y_i|^2, an estimate of the hidden loss. Shape: [N].
};

/// The linearisation behind a response.
struct CorrectedAnchor {
  Tensor anchor;  ///< w.
  NewtonStep step;

  /// w + delta, of which the proxy is the task.
  Tensor state() const { return anchor + step.delta; }
};

/// The one solve of a case. Shape: [N, state]. Throws SolveFailure.
CorrectedAnchor correct_anchor(const Physics& physics, const Tensor& states, const Anchor& anchor);

/// Scores the candidates against a corrected state. Shapes: state, [N, task]. Throws SolveFailure
/// if a score is not finite.
Response response_to(const Physics& physics, const Tensor& corrected, const Tensor& tasks);

/// Scores every candidate from one solve. Shape: [N, state]. Throws SolveFailure.
Response shared_response(const Physics& physics, const Tensor& states, const Anchor& anchor);

}  // namespace residua
