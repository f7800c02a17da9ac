#include "solvers/discretization/differences/multigrid_system.hpp"

#include <algorithm>
#include <functional>

namespace residua::differences {
namespace {

/// Sparse LU is too dear for more.
constexpr int64_t most_direct_unknowns = 400'000;

constexpr double krylov_tolerance = 0.02;
constexpr int most_cycles = 20;

double error_of_direct_solves(const RuleSystem& rules, const SparseMatrix& matrix) {
  const bool has_free = !rules.compiled().free_components.empty();
  return std::max(matrix.solve_error(), has_free ? 3 * RuleSystem::free_share : 0);
}

}  // namespace

MultigridSystem::MultigridSystem(const CompiledScheme& compiled, const BoxGrid& grid)
    : rules_(compiled, grid) {
  if (VCycle::suits(grid)) cycle_.emplace(compiled, grid);
}

void MultigridSystem::bind(const Parameters& parameters, const std::vector<Tensor>& columns) {
  rules_.bind(parameters, columns);
  is_direct_ = !cycle_;
  if (cycle_) cycle_->bind(parameters, columns);
}

bool MultigridSystem::linearise(const PlainInstant& at, double shift) {
  matrix_ = &rules_.linearise(RowSet::all, at, shift);
  row_sizes_.clear();
  return (!is_direct_ && cycle_->linearise(at, shift)) || factor_whole();
}

bool MultigridSystem::factor_whole() {
  is_direct_ = true;
  return size() <= most_direct_unknowns && matrix_->factor();
}

bool MultigridSystem::iterate(ConstValues b, Values x) {
  if (row_sizes_.empty()) row_sizes_ = matrix_->row_sizes();
  const PetscLock lock;
  if (!krylov_.get()) {
    unscaled_.resize(size());
    product_ = [this](ConstValues z, Values out) {
      matrix_->multiply(z, out);
      for (std::size_t i = 0; i < out.size(); ++i) out[i] /= row_sizes_[i];
    };
    preconditioner_ = [this](ConstValues r, Values z) {
      for (std::size_t i = 0; i < r.size(); ++i) unscaled_[i] = r[i] * row_sizes_[i];
      cycle_->apply(unscaled_, z);
    };
    shell_ = shell_matrix(size(), product_);
    check(KSPCreate(PETSC_COMM_SELF, krylov_.put()));
    check(KSPSetType(krylov_.get(), KSPFGMRES));
    check(KSPSetOperators(krylov_.get(), shell_.get(), shell_.get()));
    check(KSPSetTolerances(krylov_.get(), krylov_tolerance, 0, PETSC_CURRENT, most_cycles));
    use_shell_preconditioner(krylov_.get(), preconditioner_);
  }
  const Tensor load = at::empty({size()}, at::kDouble);
  std::ranges::transform(b, row_sizes_, load.data_ptr<double>(), std::divides<>());
  const LinearSolution found = solve_with(krylov_.get(), Partition(size()), load);
  std::ranges::copy(span_of(found.x), x.begin());
  return found.reason > 0;
}

bool MultigridSystem::solve(ConstValues b, Values x) {
  if (!is_direct_ && iterate(b, x)) return true;
  if (!is_direct_ && !factor_whole()) return false;
  matrix_->solve(b, x);
  return true;
}

double MultigridSystem::solve_error() const {
  // The residual shows less of a smooth error than of a rough one.
  return is_direct_ ? error_of_direct_solves(rules_, *matrix_) : 10 * krylov_tolerance;
}

std::vector<double>& AlgebraicRows::take_from(Values whole) {
  whole_ = whole;
  own_.resize(rows_.size());
  for (std::size_t i = 0; i < rows_.size(); ++i) own_[i] = whole[rows_[i]];
  return own_;
}

void AlgebraicRows::put_back(const double* own) {
  for (const PetscInt row : rows_) whole_[row] = *own++;
}

void AlgebraicRows::residual(const PlainInstant& at, Values f) {
  put_back(at.w);
  rules_.residual(RowSet::algebraic, {at.t, whole_.data()}, f);
}

bool AlgebraicRows::linearise(const PlainInstant& at, double /*shift*/) {
  put_back(at.w);
  matrix_ = &rules_.linearise(RowSet::algebraic, {at.t, whole_.data()}, 0);
  return size() <= most_direct_unknowns && matrix_->factor();
}

bool AlgebraicRows::solve(ConstValues b, Values x) {
  matrix_->solve(b, x);
  return true;
}

double AlgebraicRows::solve_error() const { return error_of_direct_solves(rules_, *matrix_); }

}  // namespace residua::differences
