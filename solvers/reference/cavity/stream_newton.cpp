#include "solvers/reference/cavity/stream_newton.hpp"

#include <format>

namespace residua {
namespace {

/// Newton's method stops after a step this small beside the state. What is left is smaller again by
/// `linear_tolerance`.
constexpr double step_tolerance = 1e-7;
constexpr double linear_tolerance = 1e-4;
constexpr int max_newton_steps = 10;
constexpr int max_linear_steps = 90;
/// A residual that has grown by this factor shows that the guess was too far.
constexpr double divergence = 100;

}  // namespace

StreamNewton::StreamNewton(MPI_Comm comm, const StreamScheme& scheme)
    : comm_(comm), scheme_(scheme) {
  // A DMDA's first index is its fastest, so it is y here.
  const int nodes = scheme.cells() + 1;
  check(DMDACreate2d(comm, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, nodes, nodes,
                     PETSC_DECIDE, PETSC_DECIDE, /*dof=*/2, /*s=*/1, nullptr, nullptr,
                     grid_.put()));
  check(DMSetUp(grid_.get()));
  check(DMDAGetLocalInfo(grid_.get(), &part_));
  check(DMCreateGlobalVector(grid_.get(), state_.put()));
  check(DMCreateLocalVector(grid_.get(), with_ghosts_.put()));
  check(SNESCreate(comm, newton_.put()));
  set_jacobian();
  set_method();
}

void StreamNewton::set_jacobian() {
  constexpr auto function = [](auto /*snes*/, Vec state, Vec residual, void* context) {
    auto& self = *static_cast<StreamNewton*>(context);
    return self.guard_.run([&] { self.evaluate(state, residual); });
  };
  check(SNESSetFunction(newton_.get(), nullptr, function, this));

  Owned<ISColoring, ISColoringDestroy> independent;
  check(DMCreateMatrix(grid_.get(), jacobian_.put()));
  check(DMCreateColoring(grid_.get(), IS_COLORING_GLOBAL, independent.put()));
  check(MatFDColoringCreate(jacobian_.get(), independent.get(), colours_.put()));
  check(MatFDColoringSetFunction(colours_.get(), function, this));
  // The residual is linear in each unknown, so a long difference is exact.
  check(MatFDColoringSetParameters(colours_.get(), /*error=*/1, /*umin=*/1));
  check(MatFDColoringSetUp(jacobian_.get(), independent.get(), colours_.get()));
  check(SNESSetJacobian(newton_.get(), jacobian_.get(), jacobian_.get(),
                        SNESComputeJacobianDefaultColor, colours_.get()));
}

void StreamNewton::set_method() {
  SNESLineSearch search = nullptr;
  KSP krylov = nullptr;
  PC inverse = nullptr;
  check(SNESSetType(newton_.get(), SNESNEWTONLS));
  check(SNESGetLineSearch(newton_.get(), &search));
  check(SNESLineSearchSetType(search, SNESLINESEARCHNONE));
  check(SNESSetTolerances(newton_.get(), PETSC_CURRENT, /*rtol=*/0, step_tolerance,
                          max_newton_steps, PETSC_CURRENT));
  check(SNESSetDivergenceTolerance(newton_.get(), divergence));
  check(SNESGetKSP(newton_.get(), &krylov));
  check(KSPSetType(krylov, KSPGMRES));
  check(KSPSetTolerances(krylov, linear_tolerance, PETSC_CURRENT, PETSC_CURRENT, max_linear_steps));
  check(KSPGetPC(krylov, &inverse));
#ifdef PETSC_HAVE_MUMPS
  Mat factors = nullptr;
  check(KSPSetOperators(krylov, jacobian_.get(), jacobian_.get()));
  check(PCSetType(inverse, PCLU));
  check(PCFactorSetMatSolverType(inverse, MATSOLVERMUMPS));
  check(PCFactorSetUpMatSolverType(inverse));
  check(PCFactorGetMatrix(inverse, &factors));
  check(MatMumpsSetIcntl(factors, 7, 2));  // Order by minimum fill, which draws no random numbers.
  check(MatMumpsSetCntl(factors, 1, 1e-8));  // Seldom pivot: GMRES mends what that loses.
#else
  check(PCSetType(inverse, PCREDUNDANT));
#endif
  check(SNESSetFromOptions(newton_.get()));
}

void StreamNewton::evaluate(Vec state, Vec residual) const {
  StreamScheme::Nodes nodes = nullptr;
  StreamScheme::Node** rows = nullptr;
  check(DMGlobalToLocal(grid_.get(), state, INSERT_VALUES, with_ghosts_.get()));
  check(DMDAVecGetArrayRead(grid_.get(), with_ghosts_.get(), static_cast<void*>(&nodes)));
  check(DMDAVecGetArrayWrite(grid_.get(), residual, static_cast<void*>(&rows)));
  for (PetscInt i = part_.ys; i < part_.ys + part_.ym; ++i) {
    for (PetscInt j = part_.xs; j < part_.xs + part_.xm; ++j) {
      rows[i][j] = scheme_.residual(nodes, i, j, share_);
    }
  }
  check(DMDAVecRestoreArrayWrite(grid_.get(), residual, static_cast<void*>(&rows)));
  check(DMDAVecRestoreArrayRead(grid_.get(), with_ghosts_.get(), static_cast<void*>(&nodes)));
}

Tensor StreamNewton::own_part(const Tensor& state) const {
  return state.narrow(0, part_.ys, part_.ym).narrow(1, part_.xs, part_.xm);
}

std::optional<Tensor> StreamNewton::solve(const Tensor& guess, Guess distance, double share) {
  const auto with_entries = [&](const auto& use) {
    double* entries = nullptr;
    check(VecGetArray(state_.get(), &entries));
    use(at::from_blob(entries, {part_.ym, part_.xm, 2}, at::kDouble));
    check(VecRestoreArray(state_.get(), &entries));
  };
  with_entries([&](const Tensor& own) { own.copy_(own_part(guess)); });
  share_ = share;
  check(SNESSetLagPreconditioner(newton_.get(), distance == Guess::near ? 5 : 1));
  const PetscErrorCode code = SNESSolve(newton_.get(), nullptr, state_.get());
  guard_.rethrow();
  check(code);
  SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
  check(SNESGetConvergedReason(newton_.get(), &reason));
  if (reason <= 0) return std::nullopt;

  Tensor whole = at::zeros_like(guess);
  with_entries([&](const Tensor& own) { own_part(whole).copy_(own); });
  MPI_Allreduce(MPI_IN_PLACE, whole.data_ptr(), static_cast<int>(whole.numel()), MPI_DOUBLE,
                MPI_SUM, comm_);
  return whole;
}

Stop StreamNewton::last_stop() const {
  const char* reason = nullptr;
  PetscInt steps = 0;
  double residual = 0;
  check(SNESGetConvergedReasonString(newton_.get(), &reason));
  check(SNESGetIterationNumber(newton_.get(), &steps));
  check(SNESGetFunctionNorm(newton_.get(), &residual));
  return {
      .solver = "the reference solver",
      .reason = std::format("Newton's method ended with {} on {} cells", reason, scheme_.cells()),
      .step = steps,
      .residual = residual};
}

}  // namespace residua
