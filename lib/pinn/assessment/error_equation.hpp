#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pinn/assessment/error_basis.hpp"
#include "pinn/gauss_newton/window_fit.hpp"

namespace residua {

/// Expressions in a network's outputs at some points, and how they change with its parameters.
class Tangent {
 public:
  /// The network must outlive this object. Shape: [n, axes].
  Tangent(const std::vector<Expression>& in_outputs, const Parameters& parameters,
          const TrainedWindow& window, const Tensor& points);

  /// Zero where they are not finite. Shape: [E, n].
  Tensor values() const { return shaped(rows_->residual()); }
  /// Shapes: [P] -> [E, n].
  Tensor change(const Tensor& v) const { return shaped(rows_->apply(v)); }
  /// Its transpose. Shapes: [E, n] -> [P].
  Tensor pulled_back(const Tensor& q) const { return rows_->apply_transposed(q.flatten()); }

 private:
  Tensor shaped(const Tensor& rows) const { return rows.nan_to_num(0, 0, 0).view({count_, -1}); }

  int64_t count_;
  std::unique_ptr<Linearisation> rows_;
};

/// The error e of a network u satisfies R'(u) e = R(u), to first order. This solves that on one
/// window, by least squares at fresh points and with the weights of training: e is the network's
/// derivative along the x that minimises |C x - b|^2 + lambda |x|^2, for columns of unit length.
/// Lambda is chosen on further rows, which the solve does not see. All is float64 on the CPU.
class ErrorEquation {
 public:
  /// `handover` gives the state at the window's start, if that is not the problem's own.
  ErrorEquation(const Problem& part, ErrorBasis basis, Handover handover, int64_t rows,
                const RandomStream& random);

  /// With the basis's further units.
  const TrainedWindow& window() const { return basis_.window; }
  /// As it is trained.
  const Problem& problem() const { return fit_.problem(); }
  /// x. Shape: [P].
  const Tensor& solution() const { return solution_; }
  /// What the next window, whose problem is `next`, should have started from: u - e.
  Handover corrected_state(const Problem& next) const;

  /// The rows of each family, b and C v. Shapes: [m], and [P] -> [m].
  const std::vector<int64_t>& counts() const { return fitted_.counts; }
  const Tensor& residual() const { return b_; }
  Tensor apply(const Tensor& v) const;
  /// The solution for another right-hand side. Shapes: [m] -> [P].
  Tensor solve(const Tensor& y) const;
  /// (C'C + lambda I)^-1 v. Shapes: [P] -> [P].
  Tensor inverse_times(const Tensor& v) const;

  /// The rows that the solve has not seen, and their b and C.
  const Collocation::Draw& unseen() const { return unseen_; }
  const Linearisation& unseen_rows() const { return *unseen_rows_; }
  /// By family, what the sum of such rows' squares is multiplied by to give the square of the
  /// change in the outputs that would cause them, if they were smooth. Shape: [K].
  const Tensor& to_outputs() const { return to_outputs_; }
  /// That change, over all families, or all but the observations. Shape: [unseen rows].
  double in_outputs(const Tensor& rows, bool with_observations) const;
  /// |C x| / |b| on the unseen rows of equations and conditions: how much of the residual the basis
  /// accounts for.
  double explained_share() const;

 private:
  /// A vector over the basis's columns as one over all parameters. Shapes: [K] -> [P].
  Tensor over_parameters(const Tensor& x) const;
  void factor(const Tensor& normal_matrix);

  ErrorBasis basis_;
  WindowFit fit_;
  Collocation::Draw fitted_;
  Collocation::Draw unseen_;
  std::unique_ptr<Linearisation> unseen_rows_;
  Tensor to_outputs_;
  Tensor b_;
  Tensor c_;               ///< Shape: [m, K].
  Tensor column_factors_;  ///< What gives C's columns unit length. Shape: [K].
  std::optional<Cholesky> factor_;
  Tensor solution_;
};

}  // namespace residua
