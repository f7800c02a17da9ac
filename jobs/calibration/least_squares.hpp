#pragma once
// Nonlinear least squares for a few numbers, where each residual costs a solve of every example.

#include "jobs/calibration/example_fit.hpp"

namespace residua::fitting {

struct Candidate {
  Hypothesis hypothesis{};
  Residuals residuals{};

  double misfit() const { return residuals.misfit; }
};

/// The residuals' derivatives by some of the numbers, from forward differences. That by a number
/// which has no effect, or cannot change, is zero. It notes their sensitivities in the candidate,
/// which has residuals. Shape: [indices, n, m].
Tensor derivatives(const ExampleFit& fit, Candidate& at, const std::vector<std::size_t>& indices);

/// Fits the free numbers, by Levenberg-Marquardt steps within a trust region. Where
/// the start has no residuals, neither has the result.
Candidate least_squares(const ExampleFit& fit, Hypothesis start);

/// Which of some vectors are combinations of which others.
class Dependences {
 public:
  /// Shape: [vectors, ...].
  explicit Dependences(const Tensor& vectors);

  bool is_zero(std::size_t index) const { return is_zero_[index]; }
  /// The share of a vector's squared norm that lies outside the span of some others.
  double unexplained(std::size_t index, const std::vector<std::size_t>& others) const;
  /// Whether no more lies outside than the error of differences explains.
  bool depends_on(std::size_t index, const std::vector<std::size_t>& others) const;

 private:
  Tensor cosines_;
  std::vector<bool> is_zero_;
};

/// What leaving out each example in turn does to a fit, to first order.
struct Jackknife {
  Tensor standard_errors{};  ///< Shape: [P].
  /// Each example's misfit when it is left out. Shape: [n].
  Tensor misfits{};
};

/// Shapes: [P, n, m], [n, m].
Jackknife jackknife(const Tensor& derivatives, const Tensor& rows);

}  // namespace residua::fitting
