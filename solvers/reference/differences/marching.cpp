#include "solvers/reference/differences/marching.hpp"

#include <petscts.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "solvers/reference/differences/newton.hpp"

namespace residua::differences {
namespace {

// As shares of the whole interval.
constexpr double first_step = 1e-6;
constexpr double collapsed_step = 1e-14;
/// Below this, the error estimate of a step is rounding error.
constexpr double least_tolerance = 1e-13;
/// The error that Newton's method may leave in a stage, as a share of that allowed in a step.
constexpr double stage_share = 0.05;
constexpr int max_stage_iterations = 12;
/// A new step size needs new factors, so it must be at least this much larger.
constexpr double least_growth = 1.8;

class Marcher {
 public:
  Marcher(DiscreteEquations& equations, Vec w, double from, double to, const StepControl& control)
      : equations_(equations),
        w_(w),
        span_(to - from),
        // Factors cost a few solves on a line, and dozens in a plane.
        patience_(equations.mesh().lines()[1].nodes == 1 ? 3 : 5),
        algebraic_(equations.algebraic_rows()),
        allowances_(equations.mesh().make_vector()),
        jacobian_(equations.make_matrix()) {
    check(TSCreate(equations.mesh().comm(), stepper_.put()));
    check(TSSetSolution(ts(), w));
    check(TSSetIFunction(ts(), nullptr, residual, this));
    check(TSSetIJacobian(ts(), jacobian_.get(), jacobian_.get(), jacobian, this));
    check(TSSetEquationType(ts(), TS_EQ_DAE_IMPLICIT_INDEX1));
    set_method(control);
    check(TSSetTime(ts(), from));
    check(TSSetMaxTime(ts(), to));
    check(TSSetExactFinalTime(ts(), TS_EXACTFINALTIME_STEPOVER));
  }
  Marcher(const Marcher&) = delete;
  Marcher& operator=(const Marcher&) = delete;

  double time() const {
    double t = 0;
    check(TSGetTime(ts(), &t));
    return t;
  }

  /// One step, which does not pass `target`.
  void step_towards(double target, double longest) {
    PetscInt limit = 0;
    check(TSGetMaxSteps(ts(), &limit));
    if (steps() >= limit) {
      throw SolveFailure(
          stop("the steps ran out", "raise `reference.max_steps`, or `reference.tolerance`"));
    }
    if (proposed_step() < collapsed_step * span_) throw blow_up();
    choose_step(target - time(), longest);
    set_allowed_error();

    const PetscErrorCode code = TSStep(ts());
    guard_.rethrow();
    if (code == PETSC_ERR_FP) throw blow_up();
    check(code);
    TSConvergedReason reason = TS_CONVERGED_ITERATING;
    check(TSGetConvergedReason(ts(), &reason));
    if (reason < 0 || !std::isfinite(norm_of(w_))) throw blow_up();
    if (target - time() < 1e-6 * step_) check(TSSetTime(ts(), target));
    check(TSMonitor(ts(), steps(), time(), w_));
  }

 private:
  TS ts() const { return stepper_.get(); }
  static Marcher& self(void* context) { return *static_cast<Marcher*>(context); }

  void set_method(const StepControl& control) {
    check(TSSetType(ts(), TSARKIMEX));
    check(TSARKIMEXSetType(ts(), TSARKIMEX5));
    SNESLineSearch search = nullptr;
    check(TSGetSNES(ts(), &newton_));
    check(SNESSetType(newton_, SNESNEWTONLS));
    check(SNESGetLineSearch(newton_, &search));
    check(SNESLineSearchSetType(search, SNESLINESEARCHNONE));
    check(SNESSetTolerances(newton_, 0, 0, 0, max_stage_iterations, PETSC_UNLIMITED));
    check(SNESSetConvergenceTest(newton_, test_stage, this, nullptr));
    use_direct_solves(newton_);

    check(TSSetTimeStep(ts(), first_step * span_));
    check(TSSetTolerances(ts(), 0, nullptr, control.tolerance, nullptr));
    check(TSSetMaxSteps(ts(), static_cast<PetscInt>(control.max_steps)));
    check(TSSetMaxSNESFailures(ts(), PETSC_UNLIMITED));
    check(TSSetMaxStepRejections(ts(), 30));
    check(TSSetErrorIfStepFails(ts(), PETSC_FALSE));
    check(TSSetFromOptions(ts()));

    check(TSSetTimeStep(ts(), std::ldexp(proposed_step(), -control.refinement)));
    check(TSGetTolerances(ts(), nullptr, nullptr, &tolerance_, nullptr));
    tolerance_ = std::max(std::ldexp(tolerance_, -2 * control.refinement), least_tolerance);
  }

  /// Equal steps up to the target, and of the same size as before if that will do.
  void choose_step(double remaining, double longest) {
    double step = proposed_step();
    if (0.95 * step_ <= step && step < least_growth * step_) step = step_;
    step = remaining / std::max(std::ceil(remaining / std::min(step, longest) - 1e-6), 1.0);
    if (std::abs(step - step_) > 1e-9 * step) step_ = step;
    check(TSSetTimeStep(ts(), step_));
  }

  /// PETSc accepts a step if the root mean square of error / atol is below one. A state that is
  /// still zero has no size of its own. Components without a rate follow from the others, and may
  /// jump, so they are exempt.
  void set_allowed_error() {
    constexpr double exempt = 1e100;
    PetscInt size = 0;
    check(VecGetSize(w_, &size));
    largest_ = std::max(largest_, norm_of(w_));
    allowed_ = tolerance_ * (largest_ > 0 ? largest_ : 1);
    const double each = allowed_ / std::sqrt(size);
    check(VecSet(allowances_.get(), each));
    check(VecAXPY(allowances_.get(), exempt, algebraic_.get()));
    check(TSSetTolerances(ts(), each, allowances_.get(), 0, nullptr));
  }

  static PetscErrorCode residual(TS /*ts*/, double t, Vec w, Vec rate, Vec f, void* context) {
    return self(context).guard_.run([&] { self(context).equations_.residual(t, w, rate, f); });
  }

  /// A matrix that is left alone keeps its factors. It is renewed for a new step size, and when a
  /// stage converges slowly. PETSc rescales it while finding the first rate, with a huge shift.
  static PetscErrorCode jacobian(TS /*ts*/, double t, Vec w, Vec rate, double shift,
                                 Mat /*operator*/, Mat matrix, void* context) {
    Marcher& it = self(context);
    return it.guard_.run([&] {
      PetscInt iteration = 0;
      check(SNESGetIterationNumber(it.newton_, &iteration));
      const bool is_slow = iteration > 0 && iteration % it.patience_ == 0;
      const bool is_new = shift != std::exchange(it.shift_, shift);
      if (is_new || is_slow || shift == 1 / PETSC_MACHINE_EPSILON) {
        it.equations_.jacobian(t, w, rate, shift, matrix);
      }
    });
  }

  /// An iteration that contracts by q leaves q / (1 - q) times its last change. For linear
  /// equations the residual shows q after one iteration; otherwise it takes two changes.
  static PetscErrorCode test_stage(SNES /*newton*/, PetscInt iteration, double size, double change,
                                   double residual, SNESConvergedReason* reason, void* context) {
    Marcher& it = self(context);
    const double enough = stage_share * std::max(it.allowed_, it.tolerance_ * size);
    double q = 0.5;
    if (iteration > 1) {
      q = std::min(change / it.last_change_, 0.9);
    } else if (iteration == 1 && it.equations_.is_linear()) {
      q = std::min(100 * residual / it.last_residual_, q);
    }
    it.last_change_ = change;
    it.last_residual_ = residual;
    *reason = SNES_CONVERGED_ITERATING;
    if (!std::isfinite(residual)) {
      *reason = SNES_DIVERGED_FUNCTION_DOMAIN;
    } else if (residual == 0 || (iteration > 0 && q / (1 - q) * change <= enough)) {
      *reason = SNES_CONVERGED_SNORM_RELATIVE;
    }
    return PETSC_SUCCESS;
  }

  double proposed_step() const {
    double dt = 0;
    check(TSGetTimeStep(ts(), &dt));
    return dt;
  }

  PetscInt steps() const {
    PetscInt count = 0;
    check(TSGetStepNumber(ts(), &count));
    return count;
  }

  Stop stop(const std::string& reason, const std::string& remedy) const {
    return {.solver = "the reference solver",
            .reason = std::format("{} at t = {:.6g}, on {} cells", reason, time(),
                                  equations_.mesh().cells()),
            .step = steps(),
            .residual = NAN,
            .remedy = remedy};
  }

  BlowUp blow_up() const {
    return {stop("the solution blew up, jumped or became undefined",
                 "check the equations' signs and the time span, or raise `reference.cells`"),
            time()};
  }

  DiscreteEquations& equations_;
  Vec w_;
  double span_;
  int patience_;  ///< The iterations that a stage may take with old factors.
  double tolerance_ = 0;
  double largest_ = 0;
  double allowed_ = 0;
  double step_ = 0;
  double shift_ = 0;
  double last_change_ = 0;
  double last_residual_ = 0;
  CallbackGuard guard_;
  Vector algebraic_;
  Vector allowances_;
  Matrix jacobian_;
  Owned<TS, TSDestroy> stepper_;
  SNES newton_ = nullptr;  ///< The stepper's own.
};

}  // namespace

std::vector<double> march(DiscreteEquations& equations, Vec w, const std::vector<double>& times,
                          const StepControl& control, const std::vector<double>& longest,
                          const std::function<void(Vec)>& observe, const Progress& progress) {
  const double from = times.front();
  Marcher marcher(equations, w, from, times.back(), control);
  std::vector<double> taken(times.size());
  for (std::size_t k = 0; k < times.size(); ++k) {
    while (marcher.time() < times[k]) {
      const double before = marcher.time();
      marcher.step_towards(times[k], longest.empty() ? INFINITY : longest[k]);
      taken[k] = std::max(taken[k], marcher.time() - before);
      progress((marcher.time() - from) / (times.back() - from), "");
    }
    observe(w);
  }
  return taken;
}

}  // namespace residua::differences
