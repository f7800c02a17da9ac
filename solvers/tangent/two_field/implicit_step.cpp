// The operator is a shell over the exact stencil. Only the preconditioner is assembled, so its
// factors may lag behind w without changing what is solved.

#include "solvers/tangent/two_field/implicit_step.hpp"

#include <petscksp.h>

#include <cmath>

#include "solvers/petsc/handles.hpp"
#include "solvers/petsc/lock.hpp"
#include "solvers/tangent/petsc_vector.hpp"
#include "solvers/tangent/trajectory.hpp"

namespace residua {
namespace {

constexpr double relative_tolerance = 1e-10;
constexpr double absolute_tolerance = 1e-12;
constexpr PetscInt most_iterations = 100;
/// The u block is factored again once a diagonal entry has moved by this share of its shift.
/// Until then, the extra iterations cost less than new factors.
constexpr double most_drift = 0.1;

using Matrix = Owned<Mat, MatDestroy>;
using Vector = Owned<Vec, VecDestroy>;

/// The LU factors of diag(shift) - diffusion Lap, in nested-dissection order.
class DiagonalBlock {
 public:
  DiagonalBlock(const UniformCells& cells, double diffusion)
      : stencil_diagonal_(cells.count()),
        given_(cells.count()),
        solved_(cells.count()),
        given_vector_(vector_over(given_)),
        solved_vector_(vector_over(solved_)) {
    assemble(cells, diffusion);
    Owned<IS, ISDestroy> rows;
    Owned<IS, ISDestroy> columns;
    check(MatGetOrdering(matrix_.get(), MATORDERINGND, rows.put(), columns.put()));
    check(MatFactorInfoInitialize(&options_));
    options_.fill = 12;
    options_.zeropivot = 100 * PETSC_MACHINE_EPSILON;
    check(MatGetFactor(matrix_.get(), MATSOLVERPETSC, MAT_FACTOR_LU, factors_.put()));
    check(MatLUFactorSymbolic(factors_.get(), matrix_.get(), rows.get(), columns.get(), &options_));
  }

  /// False at a zero pivot.
  bool factor(std::span<const double> shift) {
    for (PetscInt p = 0; p < std::ssize(shift); ++p) {
      check(MatSetValue(matrix_.get(), p, p, stencil_diagonal_[p] + shift[p], INSERT_VALUES));
    }
    finish_assembly();
    check(MatFactorClearError(factors_.get()));
    {
      const PetscUnlock unlock;
      check(MatLUFactorNumeric(factors_.get(), matrix_.get(), &options_));
    }
    MatFactorError error = MAT_FACTOR_NOERROR;
    check(MatFactorGetError(factors_.get(), &error));
    return error == MAT_FACTOR_NOERROR;
  }

  /// Where the next `solve` takes its right-hand side from.
  std::span<double> given() { return given_; }

  std::span<const double> solve() {
    check(MatSolve(factors_.get(), given_vector_.get(), solved_vector_.get()));
    return solved_;
  }

 private:
  void assemble(const UniformCells& cells, double diffusion) {
    const auto n = static_cast<PetscInt>(cells.count());
    const auto ny = static_cast<PetscInt>(cells.shape[1]);
    check(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 5, nullptr, matrix_.put()));
    const auto couple = [&](PetscInt p, PetscInt q, std::size_t axis) {
      const double weight = diffusion / (cells.spacing(axis) * cells.spacing(axis));
      check(MatSetValue(matrix_.get(), p, q, -weight, INSERT_VALUES));
      check(MatSetValue(matrix_.get(), q, p, -weight, INSERT_VALUES));
      stencil_diagonal_[p] += weight;
      stencil_diagonal_[q] += weight;
    };
    for (PetscInt p = 0; p < n; ++p) {
      if (p + ny < n) couple(p, p + ny, 0);
      if ((p + 1) % ny != 0) couple(p, p + 1, 1);
      check(MatSetValue(matrix_.get(), p, p, stencil_diagonal_[p], INSERT_VALUES));
    }
    finish_assembly();
  }

  void finish_assembly() {
    check(MatAssemblyBegin(matrix_.get(), MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix_.get(), MAT_FINAL_ASSEMBLY));
  }

  std::vector<double> stencil_diagonal_;
  std::vector<double> given_;
  std::vector<double> solved_;
  Vector given_vector_;
  Vector solved_vector_;
  Matrix matrix_;
  Matrix factors_;
  MatFactorInfo options_{};
};

}  // namespace

/// Made, used and destroyed under a PetscLock.
class ImplicitStep::Solver {
 public:
  Solver(const TwoFieldSystem& system, double a)
      : system_(system),
        a_(a),
        u_block_(system.cells, a * system.diffusion_u),
        v_block_(system.cells, a * system.diffusion_v) {
    // This block is diagonally dominant, and the same at every frame.
    v_block_.factor(std::vector<double>(system.cells.count(), 1 + a));

    const auto size = static_cast<PetscInt>(2 * system.cells.count());
    check(MatCreateShell(PETSC_COMM_SELF, size, size, size, size, this, operator_.put()));
    check(MatShellSetOperation(operator_.get(), MATOP_MULT,
                               reinterpret_cast<PetscErrorCodeFn*>(multiply_callback)));
    check(KSPCreate(PETSC_COMM_SELF, krylov_.put()));
    check(KSPSetOperators(krylov_.get(), operator_.get(), operator_.get()));
    check(KSPSetType(krylov_.get(), KSPGMRES));
    check(KSPGMRESSetRestart(krylov_.get(), most_iterations));
    check(KSPOrthogonalizationSetCGSRefinementType(krylov_.get(),
                                                   KSP_ORTHOGONALIZATION_CGS_REFINE_IFNEEDED));
    check(KSPSetPCSide(krylov_.get(), PC_RIGHT));
    check(KSPSetTolerances(krylov_.get(), relative_tolerance, absolute_tolerance, PETSC_CURRENT,
                           most_iterations));
    PC preconditioner = nullptr;
    check(KSPGetPC(krylov_.get(), &preconditioner));
    check(PCSetType(preconditioner, PCSHELL));
    check(PCShellSetContext(preconditioner, this));
    check(PCShellSetApply(preconditioner, precondition_callback));
  }

  Tensor solve(const Tensor& w, const Tensor& b, int64_t index) {
    w_ = frame_entries(w);
    if (!refresh_u_block()) throw failure("its preconditioner is singular", index, NAN);

    Tensor x = at::zeros_like(b);
    const Vector given = vector_over(frame_entries(b));
    const Vector solved = vector_over(frame_entries(x));
    const PetscErrorCode code = KSPSolve(krylov_.get(), given.get(), solved.get());
    guard_.rethrow();
    check(code);
    KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
    check(KSPGetConvergedReason(krylov_.get(), &reason));
    check(KSPGetIterationNumber(krylov_.get(), &iterations_));

    // GMRES knows its residual only by a recurrence, which a nearly singular block can spoil.
    const PetscUnlock unlock;
    std::vector<double> product(w_.size());
    multiply(frame_entries(x), product);
    double missed = 0;
    double wanted = 0;
    for (std::size_t p = 0; const double entry : frame_entries(b)) {
      missed += std::pow(product[p++] - entry, 2);
      wanted += entry * entry;
    }
    const double residual = std::sqrt(missed / wanted);
    if (reason <= 0) {
      throw failure(std::format("it ended with {} after {} iterations", KSPConvergedReasons[reason],
                                iterations_),
                    index, residual);
    }
    constexpr double slack = 100;
    const double allowed = std::max(relative_tolerance * std::sqrt(wanted), absolute_tolerance);
    if (!(std::sqrt(missed) <= slack * allowed)) {
      throw failure("its answer does not satisfy the equation", index, residual);
    }
    return x;
  }

  int64_t iterations() const { return iterations_; }

 private:
  static SolveFailure failure(std::string reason, int64_t index, double residual) {
    return SolveFailure(
        {.solver = "GMRES for the trapezoidal rule",
         .reason = std::move(reason),
         .step = index,
         .residual = residual,
         .remedy = "if a model is far off, use the medoid anchor; if the frames are far apart, set "
                   "the attribute `scheme` to `runge_kutta`"});
  }

  /// False at a zero pivot.
  bool refresh_u_block() {
    std::vector<double> shift(w_.size() / 2);
    bool is_close = !factored_shift_.empty();
    for (std::size_t p = 0; p < shift.size(); ++p) {
      shift[p] = 1 - a_ * (1 - 3 * w_[2 * p] * w_[2 * p]);
      is_close = is_close && std::abs(shift[p] - factored_shift_[p]) <= most_drift * shift[p];
    }
    if (is_close) return true;
    factored_shift_.clear();
    if (!u_block_.factor(shift)) return false;
    factored_shift_ = std::move(shift);
    return true;
  }

  /// y = (I - a J(w)) x.
  void multiply(std::span<const double> x, std::span<double> y) {
    system_.linearised(1, -a_, w_, x, y);
  }

  /// y_u = A_u^-1 x_u, then y_v = A_v^-1 (x_v + a y_u).
  void precondition(std::span<const double> x, std::span<double> y) {
    const std::span<double> for_u = u_block_.given();
    const std::span<double> for_v = v_block_.given();
    for (std::size_t p = 0; p < for_u.size(); ++p) for_u[p] = x[2 * p];
    const std::span<const double> u = u_block_.solve();
    for (std::size_t p = 0; p < for_v.size(); ++p) for_v[p] = x[2 * p + 1] + a_ * u[p];
    const std::span<const double> v = v_block_.solve();
    for (std::size_t p = 0; p < u.size(); ++p) {
      y[2 * p] = u[p];
      y[2 * p + 1] = v[p];
    }
  }

  /// Runs one of the two maps above for PETSc, and lets other threads into PETSc meanwhile.
  PetscErrorCode apply(void (Solver::*map)(std::span<const double>, std::span<double>), Vec x,
                       Vec y) {
    return guard_.run([&] {
      const double* in = nullptr;
      double* out = nullptr;
      check(VecGetArrayRead(x, &in));
      check(VecGetArrayWrite(y, &out));
      {
        const PetscUnlock unlock;
        (this->*map)({in, w_.size()}, {out, w_.size()});
      }
      check(VecRestoreArrayWrite(y, &out));
      check(VecRestoreArrayRead(x, &in));
    });
  }

  static PetscErrorCode multiply_callback(Mat shell, Vec x, Vec y) {
    Solver* self = nullptr;
    const PetscErrorCode code = MatShellGetContext(shell, static_cast<void*>(&self));
    return code ? code : self->apply(&Solver::multiply, x, y);
  }

  static PetscErrorCode precondition_callback(PC shell, Vec x, Vec y) {
    Solver* self = nullptr;
    const PetscErrorCode code = PCShellGetContext(shell, static_cast<void*>(&self));
    return code ? code : self->apply(&Solver::precondition, x, y);
  }

  TwoFieldSystem system_;
  double a_;
  DiagonalBlock u_block_;
  DiagonalBlock v_block_;
  std::vector<double> factored_shift_;
  Matrix operator_;
  Owned<KSP, KSPDestroy> krylov_;
  CallbackGuard guard_;
  std::span<const double> w_;
  PetscInt iterations_ = 0;
};

ImplicitStep::ImplicitStep(const TwoFieldSystem& system, double a) {
  const PetscLock lock;
  solver_ = std::make_unique<Solver>(system, a);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the Runtime outlives this, as every PETSc object.
ImplicitStep::~ImplicitStep() {
  const PetscLock lock;
  solver_.reset();
}

Tensor ImplicitStep::solve(const Tensor& w, const Tensor& b, int64_t index) {
  const PetscLock lock;
  return solver_->solve(w, b, index);
}

int64_t ImplicitStep::iterations() const { return solver_->iterations(); }

int64_t ImplicitStep::working_values(const UniformCells& cells) {
  // Nested dissection fills under 8 n log2(n) entries per block, each with an index.
  const auto n = static_cast<double>(cells.count());
  return static_cast<int64_t>(n * (2 * 1.5 * 8 * std::log2(n) + 2 * most_iterations));
}

}  // namespace residua
