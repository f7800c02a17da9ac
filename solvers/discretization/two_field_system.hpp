#pragma once

#include <optional>

#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/system.hpp"
#include "solvers/petsc/five_point_factor.hpp"

namespace residua {

/// FitzHugh and Nagumo's system on the cell centres of a rectangle, with the five-point Laplacian
/// and zero flux. A state is [nx, ny, 2], flattened, and L is zero:
///
///     N(u, v) = (Du Lap u + u - u^3 - k - v,  Dv Lap v + u - v)
class TwoFieldSystem final : public SemilinearSystem {
 public:
  TwoFieldSystem(BoxGrid cells, std::array<double, 2> diffusions, double k);

  /// From now on the Laplacian is the nine-point cross of fourth order. For explicit steps only.
  void raise_order() { is_fourth_order_ = true; }

  void rest(double t, ConstValues w, Values out) override;
  void tangent(ConstValues z, Values out) override;

  void linearise(const Instant& at, double shift, Mat matrix) override;
  /// The preconditioner is the lower block triangle, by sparse factors of its two diagonal blocks.
  /// It throws SolveFailure at a zero pivot.
  void choose_solver(KSP krylov, Mat matrix) override;

  /// A bound on the eigenvalues of N' wherever |u| <= top_u.
  double stiffness(double top_u) const;

 private:
  template <class Visit>
  void for_each_cell(const double* w, Visit visit) const;
  template <class Visit>
  void for_each_cell_of_fourth_order(const double* w, Visit visit) const;
  void refresh_factors();
  void precondition(ConstValues x, Values y);

  BoxGrid cells_;
  std::array<double, 2> diffusions_;
  double k_;
  bool is_fourth_order_ = false;
  std::vector<double> slopes_;  // 1 - 3 u^2, of the last `rest`.
  std::array<std::optional<FivePointFactor>, 2> blocks_;
  double factored_shift_ = 0;
  std::vector<double> factored_slopes_;
  bool is_stale_ = true;
  LinearMap preconditioner_;
};

}  // namespace residua
