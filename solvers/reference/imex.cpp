#include "solvers/reference/imex.hpp"

#include <petscts.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "core/error.hpp"
#include "solvers/petsc/handles.hpp"

namespace residua {
namespace {

using Vector = Owned<Vec, VecDestroy>;
using Matrix = Owned<Mat, MatDestroy>;
using Stepper = Owned<TS, TSDestroy>;

// As shares of the whole interval.
constexpr double first_step = 1e-6;
constexpr double collapsed_step = 1e-14;
/// Below this, the error estimate of a step is rounding error.
constexpr double least_tolerance = 1e-14;

template <class Use>
void with_entries(Vec vector, const Use& use) {
  PetscInt size = 0;
  const double* entries = nullptr;
  check(VecGetLocalSize(vector, &size));
  check(VecGetArrayRead(vector, &entries));
  use(std::span(entries, size));
  check(VecRestoreArrayRead(vector, &entries));
}

template <class Fill>
void overwrite(Vec vector, Fill fill) {
  PetscInt size = 0;
  double* entries = nullptr;
  check(VecGetLocalSize(vector, &size));
  check(VecGetArrayWrite(vector, &entries));
  fill(std::span(entries, size));
  check(VecRestoreArrayWrite(vector, &entries));
}

Matrix block_diagonal(const Tensor& blocks) {
  const Tensor values = blocks.contiguous();
  const auto count = static_cast<PetscInt>(values.size(0));
  const auto b = static_cast<PetscInt>(values.size(1));
  Matrix matrix;
  check(MatCreateSeqBAIJ(PETSC_COMM_SELF, b, count * b, count * b, 1, nullptr, matrix.put()));
  for (PetscInt i = 0; i < count; ++i) {
    const double* block = values.const_data_ptr<double>() + int64_t{i} * b * b;
    check(MatSetValuesBlocked(matrix.get(), 1, &i, 1, &i, block, INSERT_VALUES));
  }
  check(MatAssemblyBegin(matrix.get(), MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(matrix.get(), MAT_FINAL_ASSEMBLY));
  return matrix;
}

/// One TS for F(w, w') = G(t, w), where F = w' - L w is implicit and G = N is explicit.
class Integrator {
 public:
  Integrator(SemilinearSystem& system, const std::vector<double>& start, double from, double to,
             const StepControl& control, const Progress& progress)
      : system_(system),
        progress_(progress),
        from_(from),
        to_(to),
        minus_linear_(block_diagonal(-system.linear_blocks())) {
    check(MatDuplicate(minus_linear_.get(), MAT_COPY_VALUES, jacobian_.put()));
    check(MatCreateVecs(jacobian_.get(), state_.put(), nullptr));
    overwrite(state_.get(), [&](std::span<double> w) { std::ranges::copy(start, w.begin()); });
    check(TSCreate(PETSC_COMM_SELF, stepper_.put()));
    set_equations();
    set_method(control);
  }
  Integrator(const Integrator&) = delete;
  Integrator& operator=(const Integrator&) = delete;

  Vec state() const { return state_.get(); }

  void advance_to(double t) {
    check(TSSetMaxTime(ts(), t));
    const PetscErrorCode code = TSSolve(ts(), state());
    guard_.rethrow();
    if (code == PETSC_ERR_FP) throw blow_up();
    check(code);
    TSConvergedReason reason = TS_CONVERGED_ITERATING;
    check(TSGetConvergedReason(ts(), &reason));
    if (reason < 0 || !std::isfinite(norm())) throw blow_up();
    // The last step allowed may also be the one that arrives.
    if (reason != TS_CONVERGED_TIME && time() < t) {
      throw failure("the steps ran out", "raise `reference.max_steps`, or `reference.tolerance`");
    }
  }

 private:
  TS ts() const { return stepper_.get(); }
  static Integrator& self(void* context) { return *static_cast<Integrator*>(context); }

  void set_equations() {
    check(TSSetApplicationContext(ts(), this));
    check(TSSetIFunction(ts(), nullptr, implicit_part, this));
    check(TSSetIJacobian(ts(), jacobian_.get(), jacobian_.get(), implicit_jacobian, this));
    check(TSSetRHSFunction(ts(), nullptr, explicit_part, this));
    check(TSSetPreStep(ts(), before_step));
  }

  void set_method(const StepControl& control) {
    check(TSSetType(ts(), TSARKIMEX));
    check(TSARKIMEXSetType(ts(), TSARKIMEX5));
    // Inverting the blocks solves each stage exactly.
    SNES newton = nullptr;
    KSP krylov = nullptr;
    PC inverse = nullptr;
    check(TSGetSNES(ts(), &newton));
    check(SNESSetType(newton, SNESKSPONLY));
    check(SNESGetKSP(newton, &krylov));
    check(KSPSetType(krylov, KSPPREONLY));
    check(KSPGetPC(krylov, &inverse));
    check(PCSetType(inverse, PCPBJACOBI));

    check(TSSetTimeStep(ts(), first_step * (to_ - from_)));
    check(TSSetTolerances(ts(), 0, nullptr, control.tolerance, nullptr));
    check(TSSetMaxSteps(ts(), static_cast<PetscInt>(control.max_steps)));
    check(TSSetMaxSNESFailures(ts(), PETSC_UNLIMITED));
    check(TSSetErrorIfStepFails(ts(), PETSC_FALSE));
    check(TSSetFromOptions(ts()));
    check(TSSetTime(ts(), from_));
    check(TSSetExactFinalTime(ts(), TS_EXACTFINALTIME_MATCHSTEP));

    check(TSSetTimeStep(ts(), std::ldexp(step(), -control.refinement)));
    check(TSGetTolerances(ts(), nullptr, nullptr, &tolerance_, nullptr));
    tolerance_ = std::max(std::ldexp(tolerance_, -2 * control.refinement), least_tolerance);
  }

  /// F = w' - L w.
  static PetscErrorCode implicit_part(TS /*ts*/, double /*t*/, Vec w, Vec rate, Vec f,
                                      void* context) {
    return MatMultAdd(self(context).minus_linear_.get(), w, rate, f);
  }

  /// dF/dw + shift dF/dw' = shift I - L. The stages of a step share it, and so its inverse.
  static PetscErrorCode implicit_jacobian(TS /*ts*/, double /*t*/, Vec /*w*/, Vec /*rate*/,
                                          double shift, Mat /*operator*/, Mat jacobian,
                                          void* context) {
    Integrator& it = self(context);
    return it.guard_.run([&] {
      if (shift == std::exchange(it.shift_, shift)) return;
      check(MatCopy(it.minus_linear_.get(), jacobian, SAME_NONZERO_PATTERN));
      check(MatShift(jacobian, shift));
    });
  }

  static PetscErrorCode explicit_part(TS /*ts*/, double t, Vec w, Vec g, void* context) {
    return self(context).guard_.run([&] {
      with_entries(w, [&](std::span<const double> state) {
        overwrite(g, [&](std::span<double> rate) { self(context).system_.rest(t, state, rate); });
      });
    });
  }

  static PetscErrorCode before_step(TS ts) {
    Integrator* it = nullptr;
    PetscCall(TSGetApplicationContext(ts, static_cast<void*>(&it)));
    return it->guard_.run([it] { it->prepare_step(); });
  }

  void prepare_step() {
    if (step() < collapsed_step * (to_ - from_)) throw blow_up();
    progress_((time() - from_) / (to_ - from_), "");
    // PETSc accepts a step if the root mean square of error / atol is below one. A state that is
    // still zero has no size of its own.
    PetscInt size = 0;
    check(VecGetSize(state(), &size));
    largest_ = std::max(largest_, norm());
    const double allowed = tolerance_ * (largest_ > 0 ? largest_ : 1) / std::sqrt(size);
    check(TSSetTolerances(ts(), allowed, nullptr, 0, nullptr));
  }

  double time() const {
    double t = 0;
    check(TSGetTime(ts(), &t));
    return t;
  }

  double step() const {
    double dt = 0;
    check(TSGetTimeStep(ts(), &dt));
    return dt;
  }

  double norm() const {
    double length = 0;
    check(VecNorm(state(), NORM_2, &length));
    return length;
  }

  SolveFailure failure(const std::string& reason, const std::string& remedy) const {
    PetscInt steps = 0;
    check(TSGetStepNumber(ts(), &steps));
    return SolveFailure({.solver = "the reference solver",
                         .reason = std::format("{} at t = {:.6g}", reason, time()),
                         .step = steps,
                         .residual = NAN,
                         .remedy = remedy});
  }

  SolveFailure blow_up() const {
    return failure("the solution blew up or became undefined",
                   "check the equations' signs and the time span, or raise `reference.modes`");
  }

  SemilinearSystem& system_;
  const Progress& progress_;
  double from_;
  double to_;
  double tolerance_ = 0;
  double largest_ = 0;
  double shift_ = 0;
  CallbackGuard guard_;
  Matrix minus_linear_;
  Matrix jacobian_;
  Vector state_;
  Stepper stepper_;
};

}  // namespace

void integrate(SemilinearSystem& system, const std::vector<double>& start,
               const std::vector<double>& times, const StepControl& control,
               const std::function<void(std::span<const double>)>& observe,
               const Progress& progress) {
  Integrator integrator(system, start, times.front(), times.back(), control, progress);
  for (const double t : times) {
    if (t > times.front()) integrator.advance_to(t);
    with_entries(integrator.state(), observe);
  }
}

}  // namespace residua
