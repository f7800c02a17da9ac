#pragma once
// What the polish and Levenberg-Marquardt share: the damped solve, and the bend of the step's path.
// Nothing here reads back from the device.

#include "methods/constraints.hpp"
#include "methods/dense_algebra.hpp"

namespace residua {

/// Rows whose Jacobian is a matrix.
class ExplicitLinearisation final : public Linearisation {
 public:
  /// b and C. Shapes: [m], [m, P].
  ExplicitLinearisation(Tensor residual, Tensor jacobian)
      : residual_(std::move(residual)), jacobian_(std::move(jacobian)) {}

  Tensor residual() const override { return residual_; }
  Tensor apply(const Tensor& v) const override { return matrix_times(jacobian_, v); }
  Tensor apply_transposed(const Tensor& q) const override { return matrix_times(jacobian_.t(), q); }
  Tensor columns(const Tensor& chosen) const override;
  /// The current team shares the columns.
  Tensor gram() const override;
  std::optional<Tensor> normal_matrix_if_smaller() const override;

 private:
  Tensor residual_;
  Tensor jacobian_;
};

/// Solves damped least-squares problems with one Jacobian C, through the Cholesky factor of
/// C C' + lambda I or C'C + lambda I, whichever is smaller, in float64. `rows` must outlive it.
class DampedSolver {
 public:
  /// `lambda` has shape []. It is raised by `rounding` times the trace, since rounding can leave
  /// the matrix that far from definite.
  DampedSolver(const Linearisation& rows, const Tensor& lambda, double rounding = 1e-15);

  /// The x that minimises |C x - y|^2 + lambda |x|^2. NaN if there is no factor.
  /// Shapes: [m] -> [P], in the rows' type.
  Tensor operator()(const Tensor& y) const;

 private:
  DampedSolver(const Linearisation& rows, const std::optional<Tensor>& normal_matrix,
               const Tensor& lambda, double rounding);

  const Linearisation& rows_;
  bool is_in_weights_;
  Cholesky factor_;
};

/// Geodesic acceleration (Transtrum and Sethna, "Improvements to the Levenberg-Marquardt algorithm
/// for nonlinear least-squares minimization"). Along a step p, b(theta - a p) = b - a C p + a^2 k +
/// ..., so the path theta - a p - a^2 q stays near the linear prediction if C q = k. Returns that
/// q, from `probed` = b(theta - h p). Shapes: b, `probed` and C p are [m] -> [P].
inline Tensor geodesic_bend(const DampedSolver& solve, const Tensor& b, const Tensor& probed,
                            const Tensor& cp, double h) {
  return solve((probed - b + h * cp) / (h * h));
}

}  // namespace residua
