#include "solvers/integrators/newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace residua {
namespace {

/// shift (w - base). On a line's few points, ATen's dispatch would cost more than the arithmetic.
Tensor stage_rate(const Tensor& w, const Tensor& base, double shift) {
  Tensor rate = at::empty(w.sizes(), at::kDouble);
  std::ranges::transform(span_of(w), span_of(base), span_of(rate).begin(),
                         [shift](double to, double from) { return (to - from) * shift; });
  return rate;
}

}  // namespace

SimplifiedNewton::SimplifiedNewton(SNES newton, const DiscreteSystem& system, int most_iterations)
    : system_(system) {
  constexpr auto test = [](SNES, PetscInt iteration, double size, double change, double residual,
                           SNESConvergedReason* reason, void* context) -> PetscErrorCode {
    *reason = static_cast<SimplifiedNewton*>(context)->judge(iteration, size, change, residual);
    return PETSC_SUCCESS;
  };
  SNESLineSearch search = nullptr;
  check(SNESSetType(newton, SNESNEWTONLS));
  check(SNESGetLineSearch(newton, &search));
  check(SNESLineSearchSetType(search, SNESLINESEARCHNONE));
  check(SNESSetTolerances(newton, 0, 0, 0, most_iterations, PETSC_UNLIMITED));
  check(SNESSetConvergenceTest(newton, test, this, nullptr));
}

void SimplifiedNewton::note_factors(double shift) {
  shift_ = shift;
  are_new_ = true;
}

void SimplifiedNewton::foresee(PetscInt iteration, double size, double change) {
  is_settled_ = iteration > 1 && leaves_little(iteration, change / last_change_, size, change);
}

bool SimplifiedNewton::leaves_little(PetscInt iteration, double q, double size,
                                     double change) const {
  const double left = (q < 0.9 ? q / (1 - q) : 9) * change;
  // Small changes that have stopped shrinking are rounding.
  const bool is_rounding = iteration > 1 && q >= 0.5 && change <= (are_new_ ? 1e-7 : 1e-10) * size;
  return left <= std::max(allowed_.first, allowed_.second * size) || is_rounding;
}

SNESConvergedReason SimplifiedNewton::judge(PetscInt iteration, double size, double change,
                                            double residual) {
  // For linear equations the residual shows q after one iteration; otherwise it takes two changes.
  double q = 0.5;
  if (iteration > 1) {
    q = change / last_change_;
  } else if (iteration == 1 && system_.is_linear()) {
    q = std::min(100 * residual / last_residual_, q);
  }
  last_change_ = change;
  last_residual_ = residual;
  is_slow_ = iteration > 1 && q > (system_.factor_cost() > 10 ? 0.1 : 0.01);
  if (iteration == 0) are_new_ = false;

  if (std::exchange(is_settled_, false)) return SNES_CONVERGED_SNORM_RELATIVE;
  if (!std::isfinite(residual)) return SNES_DIVERGED_FUNCTION_DOMAIN;
  if (residual == 0) return SNES_CONVERGED_FNORM_ABS;
  if (iteration == 0) return SNES_CONVERGED_ITERATING;
  if (leaves_little(iteration, q, size, change)) return SNES_CONVERGED_SNORM_RELATIVE;
  return q >= 1 && !are_new_ ? SNES_DIVERGED_DTOL : SNES_CONVERGED_ITERATING;
}

Newton::Newton(DiscreteSystem& system, NewtonMethod method)
    : system_(system), method_(std::move(method)) {
  constexpr auto residual = [](SNES, Vec x, Vec f, void* context) {
    const Newton& it = *static_cast<Newton*>(context);
    const Partition& rows = it.system_.rows();
    return guarded([&] {
      if (it.simplified_ && it.simplified_->is_settled()) return;
      rows.copy(it.equations_->residual(rows.gather(x)), f);
    });
  };
  // A matrix that is left alone keeps its factors.
  constexpr auto jacobian = [](SNES, Vec x, Mat, Mat, void* context) {
    Newton& it = *static_cast<Newton*>(context);
    return guarded([&] {
      if (it.simplified_ && !it.simplified_->needs_factors(it.equations_->shift)) return;
      it.linearise(it.equations_->instant(it.system_.rows().gather(x)), it.equations_->shift);
    });
  };
  constexpr auto shorten = [](SNESLineSearch, Vec x, Vec step, PetscBool* changed, void* context) {
    const Newton& it = *static_cast<Newton*>(context);
    const Partition& rows = it.system_.rows();
    *changed = PETSC_TRUE;
    return guarded([&] {
      check(VecScale(step, it.method_.step_length(rows.gather(x), rows.gather(step).neg_())));
    });
  };
  constexpr auto foresee = [](SNESLineSearch, Vec, Vec step, Vec next, PetscBool*, PetscBool*,
                              void* context) {
    Newton& it = *static_cast<Newton*>(context);
    return guarded([&] {
      PetscInt done = 0;
      double size = 0;
      double change = 0;
      check(SNESGetIterationNumber(it.newton_.get(), &done));
      check(VecNorm(next, NORM_2, &size));
      check(VecNorm(step, NORM_2, &change));
      if (it.simplified_ && std::isfinite(size)) it.simplified_->foresee(done + 1, size, change);
    });
  };

  const PetscLock lock;
  jacobian_ = system.make_matrix();
  check(SNESCreate(system.rows().comm(), newton_.put()));
  SNES newton = newton_.get();
  check(SNESSetType(newton, SNESNEWTONLS));
  check(SNESSetFunction(newton, nullptr, residual, this));
  check(SNESSetJacobian(newton, jacobian_.get(), jacobian_.get(), jacobian, this));
  const double floor =
      std::clamp(method_.residual_floor, std::numeric_limits<double>::min(), 1e300);
  check(SNESSetTolerances(newton, floor, /*rtol=*/0, method_.step_tolerance, method_.most_steps,
                          PETSC_UNLIMITED));
  check(SNESSetDivergenceTolerance(newton, method_.divergence));
  check(SNESGetLineSearch(newton, &search_));
  if (method_.step_length) check(SNESLineSearchSetPreCheck(search_, shorten, this));
  if (method_.stage_tolerance > 0) {
    simplified_.emplace(newton, system, method_.most_steps).allow(0, method_.stage_tolerance);
    check(SNESLineSearchSetPostCheck(search_, foresee, this));
  }
  check(SNESGetKSP(newton, &krylov_));
  check(KSPSetOperators(krylov_, jacobian_.get(), jacobian_.get()));
  system.choose_solver(krylov_, jacobian_.get());
  if (method_.takes_options) check(SNESSetFromOptions(newton));
}

std::optional<Tensor> Newton::solve(const Tensor& guess, double t, double shift,
                                    const Tensor& base) {
  const auto instant = [&](const Tensor& w) {
    return Instant{t, w, base.defined() ? stage_rate(w, base.contiguous(), shift) : Tensor()};
  };
  return solve(guess,
               {[&](const Tensor& w) { return system_.residual(instant(w)); }, instant, shift});
}

std::optional<Tensor> Newton::solve(const Tensor& guess, const Equations& equations) {
  const PetscLock lock;
  equations_ = &equations;
  for (const SNESLineSearchType type : method_.searches) {
    check(SNESLineSearchSetType(search_, type));
    if (auto found = iterate(guess)) return found;
  }
  if (!simplified_ || simplified_->has_new_factors()) return std::nullopt;
  simplified_->note_factors(NAN);  // The old ones led away.
  return iterate(guess);
}

std::optional<Tensor> Newton::iterate(const Tensor& guess) {
  const Tensor w = guess.clone();
  const Vector x = system_.rows().vector_over(w);
  SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
  double norm = 0;
  check(SNESSolve(newton_.get(), nullptr, x.get()));
  check(SNESGetConvergedReason(newton_.get(), &reason));
  check(VecNorm(x.get(), NORM_2, &norm));
  if (reason <= 0 || !std::isfinite(norm)) return std::nullopt;
  return system_.rows().share(w);
}

Stop Newton::last_stop(std::string solver) const {
  const PetscLock lock;
  const char* reason = nullptr;
  PetscInt steps = 0;
  double residual = 0;
  check(SNESGetConvergedReasonString(newton_.get(), &reason));
  check(SNESGetIterationNumber(newton_.get(), &steps));
  check(SNESGetFunctionNorm(newton_.get(), &residual));
  return {.solver = std::move(solver),
          .reason = std::format("Newton's method ended with {}", reason),
          .step = steps,
          .residual = residual};
}

void Newton::keep_preconditioner_for(int steps) {
  const PetscLock lock;
  check(SNESSetLagPreconditioner(newton_.get(), steps));
}

void Newton::linearise(const Instant& at, double shift) {
  if (simplified_) simplified_->note_factors(shift);
  const std::pair place(at.t, shift);
  if (std::exchange(linearised_at_, place) == place && system_.is_linear()) return;
  const PetscLock lock;
  system_.linearise(at, shift, jacobian_.get());
}

Tensor Newton::multiply(const Tensor& x) const {
  const PetscLock lock;
  return system_.rows().multiply(jacobian_.get(), x);
}

LinearSolution Newton::solve_linearised(const Tensor& b) const {
  const PetscLock lock;
  return solve_with(krylov_, system_.rows(), b);
}

}  // namespace residua
