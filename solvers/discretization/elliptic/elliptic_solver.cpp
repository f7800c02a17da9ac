#include "solvers/discretization/elliptic/elliptic_solver.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace residua {
namespace {

constexpr PetscInt iteration_limit = 60;
/// The largest error, relative to max|x|, that the true residual may reveal after convergence.
constexpr double error_limit = 1e-6;

SolveFailure failure(std::string reason, int64_t step, double residual) {
  return SolveFailure({.solver = "the stationary solve",
                       .reason = std::move(reason),
                       .step = step,
                       .residual = residual,
                       .remedy = "check that inputs and predictions are in physical units; if the "
                                 "diffusion spans more than eight decades, clip its extremes"});
}

std::vector<double> shift_of(const SteadyStencil<double>& stencil, double share, const Tensor& w) {
  const double* values = w.const_data_ptr<double>();
  std::vector<double> shift(w.numel());
  for_unknowns(stencil.grid(), [&](int64_t p) { shift[p] = stencil.reaction(share, values[p]); });
  return shift;
}

}  // namespace

EllipticSolver::EllipticSolver(const SteadyStencil<double>& stencil, double share, const Tensor& w,
                               double tolerance)
    : stencil_(stencil),
      tolerance_(tolerance),
      shift_(shift_of(stencil, share, w)),
      multigrid_(stencil, shift_.data()) {}

Tensor EllipticSolver::solve(const Tensor& b) {
  iterations_ = 0;
  Tensor load = without_ring(b);
  const double scale = largest_entry(load);
  if (!std::isfinite(scale)) throw failure("its right-hand side is not finite", 0, NAN);
  if (scale == 0) return load;
  load /= scale;  // CG squares it.
  LinearSolution found = iterate(load.view(-1));
  if (found.reason <= 0 && found.iterations >= iteration_limit && !factor_) {
    factorise();
    found = iterate(load.view(-1));
  }
  if (found.reason <= 0) {
    throw failure(std::format("CG ended with {}", KSPConvergedReasons[found.reason]),
                  found.iterations, largest_entry(found.residual));
  }
  // Rounding cannot part the true residual from CG's by as much as a loose tolerance allows.
  if (tolerance_ < error_limit || stops_early_) {
    precondition(span_of(found.residual), span_of(load));
    if (const double error = largest_entry(load) / largest_entry(found.x);
        !(error <= std::max(error_limit, 100 * tolerance_))) {
      throw failure(std::format("CG left a relative error of about {:.1e}", error), iterations_,
                    NAN);
    }
  }
  return found.x.view(b.sizes()).mul_(scale);
}

void EllipticSolver::multiply(ConstValues x, Values product) const {
  std::ranges::fill(product, 0);
  for_unknowns(stencil_.grid(),
               [&](int64_t p) { product[p] = stencil_.diffusion(x.data(), p) + shift_[p] * x[p]; });
}

void EllipticSolver::precondition(ConstValues b, Values x) {
  if (!factor_) return multigrid_.apply(b.data(), x.data());
  std::ranges::copy(b, factor_->load().begin());
  std::ranges::copy(factor_->solve(), x.begin());
}

LinearSolution EllipticSolver::iterate(const Tensor& b) {
  LinearMap product = [this](ConstValues x, Values y) { multiply(x, y); };
  LinearMap cycle = [this](ConstValues x, Values y) { precondition(x, y); };
  const PetscLock lock;
  const Matrix matrix = shell_matrix(b.numel(), product);
  Owned<KSP, KSPDestroy> cg;
  check(KSPCreate(PETSC_COMM_SELF, cg.put()));
  check(KSPSetOperators(cg.get(), matrix.get(), matrix.get()));
  check(KSPSetType(cg.get(), KSPCG));
  check(KSPSetNormType(cg.get(), KSP_NORM_NATURAL));
  check(KSPSetTolerances(cg.get(), tolerance_, 0, PETSC_DEFAULT, iteration_limit));
  use_shell_preconditioner(cg.get(), cycle);
  check(KSPSetOptionsPrefix(cg.get(), "steady_"));
  check(KSPSetFromOptions(cg.get()));
  PetscReal relative = 0;
  PetscReal absolute = 0;
  check(KSPGetTolerances(cg.get(), &relative, &absolute, nullptr, nullptr));
  stops_early_ = relative > tolerance_ || absolute > 0;
  LinearSolution found = solve_with(cg.get(), Partition(b.numel()), b);
  iterations_ += found.iterations;
  return found;
}

void EllipticSolver::factorise() {
  // The ring's rows are those of the identity.
  const BoxGrid& grid = stencil_.grid();
  const int64_t stride = framed(grid, 1);
  std::vector<bool> is_unknown(shift_.size());
  for_unknowns(grid, [&](int64_t p) { is_unknown[p] = true; });
  factor_.emplace(framed(grid, 0), stride, [&](int axis, int64_t p) {
    const bool is_inner = is_unknown[p] && is_unknown[p + (axis == 0 ? stride : 1)];
    return is_inner ? stencil_.conductance(axis, p) : 0;
  });
  if (!factor_->factor(
          [&](int64_t p) { return is_unknown[p] ? stencil_.diagonal(p) + shift_[p] : 1; })) {
    throw failure("its matrix is singular to rounding", iterations_, NAN);
  }
}

}  // namespace residua
