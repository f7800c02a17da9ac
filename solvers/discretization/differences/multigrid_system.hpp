#pragma once

#include <optional>
#include <vector>

#include "solvers/discretization/differences/rule_system.hpp"
#include "solvers/discretization/differences/v_cycle.hpp"
#include "solvers/petsc/linear_solves.hpp"

namespace residua::differences {

/// All rows of a RuleSystem. Where a VCycle suits the grid, its solves are a few iterations of
/// GMRES with that. Elsewhere, and for a case in which they stall, they are by sparse LU.
class MultigridSystem final : public PlainSystem {
 public:
  MultigridSystem(const CompiledScheme& compiled, const BoxGrid& grid);

  RuleSystem& rules() { return rules_; }
  /// As `RuleSystem::bind`.
  void bind(const Parameters& parameters, const std::vector<Tensor>& columns);

  int64_t size() const override { return std::ssize(rules_.rows(RowSet::all)); }
  double norm(ConstValues w) const override { return rules_.norm(RowSet::all, w); }
  void residual(const PlainInstant& at, Values f) override { rules_.residual(RowSet::all, at, f); }
  bool linearise(const PlainInstant& at, double shift) override;
  bool solve(ConstValues b, Values x) override;
  double solve_error() const override;
  bool has_fixed_jacobian() const override { return rules_.has_fixed_jacobian(RowSet::all); }

 private:
  bool factor_whole();
  bool iterate(ConstValues b, Values x);

  RuleSystem rules_;
  SparseMatrix* matrix_ = nullptr;
  bool is_direct_ = true;
  std::optional<VCycle> cycle_;

  // GMRES sees each row divided by its largest entry.
  std::vector<double> row_sizes_;
  std::vector<double> unscaled_;
  LinearMap product_;
  LinearMap preconditioner_;
  Matrix shell_;
  Owned<KSP, KSPDestroy> krylov_;
};

/// The algebraic rows of a RuleSystem, in their own unknowns, while the others keep their values.
class AlgebraicRows final : public PlainSystem {
 public:
  /// The rules must outlive it.
  explicit AlgebraicRows(RuleSystem& rules) : rules_(rules), rows_(rules.rows(RowSet::algebraic)) {}

  /// Its own unknowns in a whole state, which it then writes them back to.
  std::vector<double>& take_from(Values whole);
  void put_back(const double* own);

  int64_t size() const override { return std::ssize(rows_); }
  double norm(ConstValues w) const override { return rules_.norm(RowSet::algebraic, w); }
  void residual(const PlainInstant& at, Values f) override;
  bool linearise(const PlainInstant& at, double shift) override;
  bool solve(ConstValues b, Values x) override;
  double solve_error() const override;
  bool has_fixed_jacobian() const override { return rules_.has_fixed_jacobian(RowSet::algebraic); }

 private:
  RuleSystem& rules_;
  const std::vector<PetscInt>& rows_;
  SparseMatrix* matrix_ = nullptr;
  Values whole_;
  std::vector<double> own_;
};

}  // namespace residua::differences
