#include "solvers/integrators/adaptive_steps.hpp"

#include <petscts.h>

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

// As shares of the whole interval.
constexpr double first_step = 1e-6;
constexpr double collapsed_step = 1e-14;
/// The error that Newton's method may leave in a stage, as a share of that allowed in a step.
constexpr double stage_share = 0.05;
constexpr int most_stage_iterations = 12;

/// w' - L w, the implicit part of a semilinear system. Inverting its blocks solves a stage exactly.
class StiffPart final : public DiscreteSystem {
 public:
  explicit StiffPart(const SemilinearSystem& whole)
      : DiscreteSystem(whole.rows(), whole.weights()), blocks_(whole.linear_blocks()) {
    if (!blocks_.defined()) blocks_ = at::zeros({rows().size(), 1, 1}, at::kDouble);
  }

  Tensor residual(const Instant& at) override {
    const Tensor product = at.w.clone();
    multiply_blocks(blocks_, span_of(product));
    return at.rate - product;
  }

  Matrix make_matrix() override {
    const auto size = static_cast<PetscInt>(rows().size());
    const auto b = static_cast<PetscInt>(blocks_.size(1));
    const Tensor negated = -blocks_;
    check(MatCreateSeqBAIJ(PETSC_COMM_SELF, b, size, size, 1, nullptr, minus_linear_.put()));
    for (PetscInt i = 0; i < size / b; ++i) {
      const double* block = negated.const_data_ptr<double>() + int64_t{i} * b * b;
      check(MatSetValuesBlocked(minus_linear_.get(), 1, &i, 1, &i, block, INSERT_VALUES));
    }
    check(MatAssemblyBegin(minus_linear_.get(), MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(minus_linear_.get(), MAT_FINAL_ASSEMBLY));
    Matrix matrix;
    check(MatDuplicate(minus_linear_.get(), MAT_COPY_VALUES, matrix.put()));
    return matrix;
  }

  void linearise(const Instant& /*at*/, double shift, Mat matrix) override {
    check(MatCopy(minus_linear_.get(), matrix, SAME_NONZERO_PATTERN));
    check(MatShift(matrix, shift));
  }

  void choose_solver(KSP krylov, Mat /*matrix*/) override {
    PC inverse = nullptr;
    check(KSPSetType(krylov, KSPPREONLY));
    check(KSPGetPC(krylov, &inverse));
    check(PCSetType(inverse, PCPBJACOBI));
  }

 private:
  Tensor blocks_;
  Matrix minus_linear_;
};

class AdaptiveStepper {
 public:
  AdaptiveStepper(DiscreteSystem& system, const Tensor& start, double from, double to,
                  const StepControl& control)
      : semilinear_(dynamic_cast<SemilinearSystem*>(&system)),
        implicit_(semilinear_ ? stiff_part_.emplace(*semilinear_) : system),
        label_(control.label),
        span_(to - from),
        state_(start.clone()),
        w_(rows().vector_over(state_)),
        jacobian_(implicit_.make_matrix()) {
    for (Vector* each : {&algebraic_, &allowances_}) check(VecDuplicate(w_.get(), each->put()));
    rows().copy(system.algebraic_rows(), algebraic_.get());
    check(TSCreate(rows().comm(), stepper_.put()));
    check(TSSetSolution(ts(), w_.get()));
    set_equations();
    set_method(control);
    check(TSSetTime(ts(), from));
    check(TSSetMaxTime(ts(), to));
    check(TSSetExactFinalTime(ts(), TS_EXACTFINALTIME_STEPOVER));
  }
  AdaptiveStepper(const AdaptiveStepper&) = delete;
  AdaptiveStepper& operator=(const AdaptiveStepper&) = delete;

  double time() const { return get(TSGetTime); }
  Tensor state() const { return rows().gather(w_.get()); }

  /// One step, which does not pass `target`.
  void step_towards(double target, double longest) {
    if (get(TSGetStepNumber) >= get(TSGetMaxSteps)) {
      throw SolveFailure(
          stop("the steps ran out", "raise `reference.max_steps`, or `reference.tolerance`"));
    }
    if (get(TSGetTimeStep) < collapsed_step * span_) throw blow_up();
    choose_step(target - time(), longest);
    set_allowed_error();
    const PetscErrorCode code = TSStep(ts());
    if (code == PETSC_ERR_FP) throw blow_up();
    check(code);
    if (get(TSGetConvergedReason) < 0 || !std::isfinite(norm())) throw blow_up();
    if (target - time() < 1e-6 * step_) check(TSSetTime(ts(), target));
    check(TSMonitor(ts(), get(TSGetStepNumber), time(), w_.get()));
  }

 private:
  TS ts() const { return stepper_.get(); }
  const Partition& rows() const { return implicit_.rows(); }

  template <class Result>
  Result get(PetscErrorCode (*getter)(TS, Result*)) const {
    Result result{};
    check(getter(ts(), &result));
    return result;
  }

  double norm() const {
    double length = 0;
    check(VecNorm(w_.get(), NORM_2, &length));
    return length;
  }

  void set_equations() {
    constexpr auto residual = [](TS, double t, Vec w, Vec rate, Vec f, void* context) {
      auto& it = *static_cast<AdaptiveStepper*>(context);
      return guarded([&] { it.rows().copy(it.implicit_.residual(it.instant(t, w, rate)), f); });
    };
    // A matrix that is left alone keeps its factors. PETSc rescales it while finding the first
    // rate, with a huge shift.
    constexpr auto jacobian = [](TS, double t, Vec w, Vec rate, double shift, Mat, Mat matrix,
                                 void* context) {
      auto& it = *static_cast<AdaptiveStepper*>(context);
      return guarded([&] {
        if (!it.stages_->needs_factors(shift) && shift != 1 / PETSC_MACHINE_EPSILON) return;
        it.stages_->note_factors(shift);
        it.implicit_.linearise(it.instant(t, w, rate), shift, matrix);
      });
    };
    constexpr auto rest = [](TS, double t, Vec w, Vec g, void* context) {
      auto& it = *static_cast<AdaptiveStepper*>(context);
      return guarded([&] {
        const Tensor rate = at::empty({it.rows().size()}, at::kDouble);
        it.semilinear_->rest(t, span_of(it.rows().gather(w)), span_of(rate));
        it.rows().copy(rate, g);
      });
    };
    check(TSSetIFunction(ts(), nullptr, residual, this));
    check(TSSetIJacobian(ts(), jacobian_.get(), jacobian_.get(), jacobian, this));
    check(semilinear_ ? TSSetRHSFunction(ts(), nullptr, rest, this)
                      : TSSetEquationType(ts(), TS_EQ_DAE_IMPLICIT_INDEX1));
  }

  Instant instant(double t, Vec w, Vec rate) const {
    return {t, rows().gather(w), rows().gather(rate)};
  }

  void set_method(const StepControl& control) {
    check(TSSetType(ts(), TSARKIMEX));
    check(TSARKIMEXSetType(ts(), TSARKIMEX5));
    SNES newton = get(TSGetSNES);
    KSP krylov = nullptr;
    stages_.emplace(newton, implicit_, most_stage_iterations);
    if (semilinear_) check(SNESSetType(newton, SNESKSPONLY));
    check(SNESGetKSP(newton, &krylov));
    implicit_.choose_solver(krylov, jacobian_.get());

    check(TSSetTimeStep(ts(), first_step * span_));
    check(TSSetTolerances(ts(), 0, nullptr, control.tolerance, nullptr));
    check(TSSetMaxSteps(ts(), static_cast<PetscInt>(control.max_steps)));
    check(TSSetMaxSNESFailures(ts(), PETSC_UNLIMITED));
    check(TSSetMaxStepRejections(ts(), 30));
    check(TSSetErrorIfStepFails(ts(), PETSC_FALSE));
    check(TSSetFromOptions(ts()));
    check(TSSetTimeStep(ts(), std::ldexp(get(TSGetTimeStep), -control.refinement)));
    check(TSGetTolerances(ts(), nullptr, nullptr, &tolerance_, nullptr));
    // Below this, the error estimate of a step is rounding error.
    const double least = semilinear_ ? 1e-14 : 1e-13;
    tolerance_ = std::max(std::ldexp(tolerance_, -2 * control.refinement), least);
  }

  /// Equal steps up to the target. A new size needs new factors, so where those cost more than a
  /// solve, it must be much larger than the old one.
  void choose_step(double remaining, double longest) {
    double step = get(TSGetTimeStep);
    if (implicit_.factor_cost() > 1 && 0.95 * step_ <= step && step < 1.8 * step_) step = step_;
    step = remaining / std::max(std::ceil(remaining / std::min(step, longest) - 1e-6), 1.0);
    if (std::abs(step - step_) > 1e-9 * step) step_ = step;
    check(TSSetTimeStep(ts(), step_));
  }

  /// PETSc accepts a step if the root mean square of error / atol is below one. A state that is
  /// still zero has no size of its own. Components without a rate follow from the others, and may
  /// jump, so they are exempt.
  void set_allowed_error() {
    constexpr double exempt = 1e100;
    largest_ = std::max(largest_, norm());
    const double allowed = tolerance_ * (largest_ > 0 ? largest_ : 1);
    const double each = allowed / std::sqrt(rows().size());
    stages_->allow(stage_share * allowed, stage_share * tolerance_);
    check(VecSet(allowances_.get(), each));
    check(VecAXPY(allowances_.get(), exempt, algebraic_.get()));
    check(TSSetTolerances(ts(), each, allowances_.get(), 0, nullptr));
  }

  Stop stop(const std::string& reason, const std::string& remedy) const {
    return {.solver = label_.solver,
            .reason = std::format("{} at t = {:.6g}{}{}", reason, time(),
                                  label_.resolution.empty() ? "" : ", on ", label_.resolution),
            .step = get(TSGetStepNumber),
            .residual = NAN,
            .remedy = remedy};
  }

  BlowUp blow_up() const {
    return {stop("the solution blew up, jumped or became undefined",
                 "check the equations' signs and the time span, or raise `" + label_.key + "`"),
            time()};
  }

  SemilinearSystem* semilinear_;  // Null if the system is another.
  std::optional<StiffPart> stiff_part_;
  DiscreteSystem& implicit_;
  SolveLabel label_;
  double span_;
  double tolerance_ = 0;
  double largest_ = 0;
  double step_ = 0;
  Tensor state_;  // The memory of w.
  Vector w_;
  Vector algebraic_;
  Vector allowances_;
  Matrix jacobian_;
  Owned<TS, TSDestroy> stepper_;
  std::optional<SimplifiedNewton> stages_;
};

}  // namespace

std::pair<double, double> StepControl::limits_from(double t, double target) const {
  double step = INFINITY;
  for (const auto& [from, to, length] : stretches) {
    const double slack = length / 10;  // So that no step is tiny.
    if (t < from - slack && from + slack < target) target = from;
    if (from - slack <= t && t < to) step = std::min(step, length);
  }
  return {target, step};
}

std::vector<double> integrate(DiscreteSystem& system, const Tensor& start,
                              const std::vector<double>& times, const StepControl& control,
                              const std::function<void(double t, const Tensor& w)>& observe,
                              const Progress& progress) {
  const PetscLock lock;
  const double from = times.front();
  AdaptiveStepper stepper(system, start, from, times.back(), control);
  std::vector<double> taken(times.size());
  for (std::size_t k = 0; k < times.size(); ++k) {
    while (stepper.time() < times[k]) {
      const double before = stepper.time();
      auto [target, longest] = control.limits_from(before, times[k]);
      if (!control.longest.empty()) longest = std::min(longest, control.longest[k]);
      stepper.step_towards(target, longest);
      taken[k] = std::max(taken[k], stepper.time() - before);
      progress((stepper.time() - from) / (times.back() - from), "");
    }
    observe(times[k], stepper.state());
  }
  return taken;
}

}  // namespace residua
