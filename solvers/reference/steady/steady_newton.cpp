// The Jacobian A + diag(lambda + 3 gamma u^2) is symmetric and positive definite, and only its
// diagonal changes. So each level's matrix is assembled once. A coarser level discretises the
// averaged diffusion anew, and takes the restriction of the finer one's reaction.

#include "solvers/reference/steady/steady_newton.hpp"

#include <petscsnes.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "core/error.hpp"
#include "solvers/petsc/lock.hpp"
#include "solvers/reference/steady/grid_level.hpp"

namespace residua {
namespace {

/// Both count from |F(0)| = |f|, so that neither the start nor the units change the answer.
constexpr double residual_tolerance = 1e-11;
constexpr double linear_tolerance = 1e-12;
/// Rounding can floor the residual, so an update this small beside the solution ends the solve too.
constexpr double update_tolerance = 1e-13;
/// An update this small is taken whole: rounding may hide that the residual falls.
constexpr double safe_update = 1e-8;
constexpr PetscInt most_newton_steps = 100;
constexpr PetscInt most_linear_steps = 500;
constexpr int most_halvings = 200;
constexpr int64_t coarsest_intervals = 8;

/// The grid with half the intervals, rounded up. An axis is spared while its spacing is much the
/// wider, since the smoother leaves errors rough along it, or where it would become too short.
SteadyGrid coarsened(const SteadyGrid& grid, int ranks) {
  const std::array<int64_t, 2> fewest = {std::max(ranks + 1, 2), 2};
  SteadyGrid coarse = grid;
  for (const int axis : {0, 1}) {
    const int64_t half = (grid.intervals(axis) + 1) / 2;
    const bool is_wider = grid.spacing(axis) > 1.5 * grid.spacing(1 - axis);
    if (!is_wider && half >= fewest[axis]) coarse.points[axis] = half + 1;
  }
  return coarse;
}

/// The diffusion averaged under the hat functions of a coarser grid, with no forcing.
SteadyEquation averaged(const SteadyEquation& fine, const SteadyGrid& grid) {
  const Tensor image = fine.diffusion.unsqueeze(0).unsqueeze(0);
  return {
      .grid = grid,
      .average = fine.average,
      .diffusion = at::_upsample_bilinear2d_aa(image, grid.points, /*align_corners=*/true)[0][0],
      .forcing = at::zeros(grid.points, at::kDouble)};
}

class SteadyNewton {
 public:
  SteadyNewton(MPI_Comm comm, int ranks, const SteadyEquation& equation) : equation_(equation) {
    // Weighted by its cell's area, a level's matrix approximates P' J P of the finer one.
    levels_.emplace_back(comm, equation, 1);
    for (SteadyEquation last = equation;
         std::ranges::max(last.grid.points) > coarsest_intervals + 1;) {
      const SteadyGrid grid = coarsened(last.grid, ranks);
      if (grid.points == last.grid.points) break;
      last = averaged(last, grid);
      const GridLevel& finer = levels_.back();
      interpolations_.push_back(finer.interpolation_from(
          levels_.emplace_back(comm, last, grid.cell() / equation.grid.cell())));
    }
    check(SNESCreate(comm, newton_.put()));
    set_equation();
    set_method();
  }

  NewtonSolution solve(const Tensor& start) {
    const OwnedVector u = finest().vector();
    finest().scatter(start, u.get());
    const PetscErrorCode code = SNESSolve(newton_.get(), nullptr, u.get());
    guard_.rethrow();
    check(code);

    PetscInt steps = 0;
    PetscInt linear_steps = 0;
    check(SNESGetIterationNumber(newton_.get(), &steps));
    check(SNESGetLinearSolveIterations(newton_.get(), &linear_steps));
    require_convergence(steps);
    return {.field = finest().gather(u.get()), .newton_steps = steps, .linear_steps = linear_steps};
  }

 private:
  const GridLevel& finest() const { return levels_.front(); }

  static SteadyNewton& self(void* context) { return *static_cast<SteadyNewton*>(context); }

  void set_equation() {
    constexpr auto function = [](SNES, Vec u, Vec r, void* context) {
      return self(context).guard_.run([&] { self(context).finest().defect(u, r); });
    };
    constexpr auto jacobian = [](SNES, Vec u, Mat, Mat, void* context) {
      return self(context).guard_.run([&] { self(context).linearise(u); });
    };
    check(SNESSetFunction(newton_.get(), nullptr, function, this));
    check(SNESSetJacobian(newton_.get(), finest().matrix(), finest().matrix(), jacobian, this));
  }

  void set_method() {
    constexpr auto shorten = [](SNESLineSearch, Vec u, Vec step, PetscBool* changed,
                                void* context) {
      *changed = PETSC_TRUE;
      return self(context).guard_.run([&] { self(context).halve_until_descent(u, step); });
    };
    const OwnedVector f = finest().vector();
    double load = 0;
    finest().scatter(equation_.forcing, f.get());
    check(VecNorm(f.get(), NORM_2, &load));
    if (!std::isfinite(load)) {
      throw SolveFailure({.solver = "the reference solver",
                          .reason = "the norm of the forcing overflows",
                          .residual = load,
                          .remedy = "check the units of the inputs"});
    }
    const double least = std::numeric_limits<double>::min();

    SNESLineSearch search = nullptr;
    KSP cg = nullptr;
    check(SNESSetType(newton_.get(), SNESNEWTONLS));
    check(SNESSetTolerances(newton_.get(), residual_tolerance * load + least, /*rtol=*/0,
                            update_tolerance, most_newton_steps, PETSC_CURRENT));
    check(SNESGetLineSearch(newton_.get(), &search));
    check(SNESLineSearchSetType(search, SNESLINESEARCHNONE));
    check(SNESLineSearchSetPreCheck(search, shorten, this));
    check(SNESGetKSP(newton_.get(), &cg));
    check(KSPSetType(cg, KSPCG));
    check(KSPSetNormType(cg, KSP_NORM_UNPRECONDITIONED));
    check(KSPSetTolerances(cg, linear_tolerance, linear_tolerance * load + least, PETSC_CURRENT,
                           most_linear_steps));
    set_multigrid(cg);
    check(SNESSetFromOptions(newton_.get()));
  }

  /// A V-cycle with one symmetric Gauss-Seidel sweep on each side, and PETSc's LU at the bottom.
  void set_multigrid(KSP cg) const {
    PC cycle = nullptr;
    const auto count = static_cast<PetscInt>(levels_.size());
    check(KSPGetPC(cg, &cycle));
    check(PCSetType(cycle, PCMG));
    check(PCMGSetLevels(cycle, count, nullptr));
    check(PCMGSetGalerkin(cycle, PC_MG_GALERKIN_NONE));
    for (PetscInt depth = 0; depth < count; ++depth) {
      const PetscInt level = count - 1 - depth;
      KSP smoother = nullptr;
      PC inverse = nullptr;
      check(PCMGGetSmoother(cycle, level, &smoother));
      check(KSPSetOperators(smoother, levels_[depth].matrix(), levels_[depth].matrix()));
      check(KSPGetPC(smoother, &inverse));
      check(KSPSetType(smoother, level == 0 ? KSPPREONLY : KSPRICHARDSON));
      check(PCSetType(inverse, level == 0 ? PCREDUNDANT : PCSOR));
      check(KSPSetTolerances(smoother, PETSC_CURRENT, PETSC_CURRENT, PETSC_CURRENT, 1));
      if (level > 0) check(PCMGSetInterpolation(cycle, level, interpolations_[depth].get()));
    }
  }

  void linearise(Vec u) const {
    // shift = lambda + 3 gamma u^2, and P' shift on each coarser level
    check(VecPointwiseMult(finest().shift(), u, u));
    check(VecScale(finest().shift(), 3 * equation_.gamma));
    check(VecShift(finest().shift(), equation_.lambda));
    for (std::size_t depth = 0; depth < interpolations_.size(); ++depth) {
      check(MatMultTranspose(interpolations_[depth].get(), levels_[depth].shift(),
                             levels_[depth + 1].shift()));
    }
    for (const GridLevel& level : levels_) level.update_matrix();
  }

  /// Halves the step until |F(u - step)| < |F(u)|.
  void halve_until_descent(Vec u, Vec step) {
    const auto norm = [](Vec vector) {
      double value = 0;
      check(VecNorm(vector, NORM_2, &value));
      return value;
    };
    was_shortened_ = false;
    if (norm(step) <= safe_update * norm(u)) return;
    double before = 0;
    check(SNESGetFunctionNorm(newton_.get(), &before));
    const OwnedVector trial = finest().vector();
    const OwnedVector r = finest().vector();
    for (int halvings = 0; halvings < most_halvings; ++halvings) {
      check(VecWAXPY(trial.get(), -1, step, u));
      finest().defect(trial.get(), r.get());
      if (norm(r.get()) < before) return;
      check(VecScale(step, 0.5));
      was_shortened_ = true;
    }
  }

  void require_convergence(PetscInt steps) const {
    SNESConvergedReason reason = SNES_CONVERGED_ITERATING;
    check(SNESGetConvergedReason(newton_.get(), &reason));
    // An update that is small only because it was halved says nothing about the error.
    const bool has_stalled = reason == SNES_CONVERGED_SNORM_RELATIVE && was_shortened_;
    if (reason > 0 && !has_stalled) return;

    std::string cause =
        has_stalled ? "no step that lowers the residual" : SNESConvergedReasons[reason];
    if (reason == SNES_DIVERGED_LINEAR_SOLVE) {
      KSP cg = nullptr;
      const char* linear = nullptr;
      check(SNESGetKSP(newton_.get(), &cg));
      check(KSPGetConvergedReasonString(cg, &linear));
      cause += std::format(" ({})", linear);
    }
    double residual = 0;
    check(SNESGetFunctionNorm(newton_.get(), &residual));
    throw SolveFailure(
        {.solver = "the reference solver",
         .reason = std::format("Newton's method ended with {} on {} interior nodes", cause,
                               equation_.grid.points[0] - 2),
         .step = steps,
         .residual = residual,
         .remedy = "check the units of the inputs, and PETSc's options; for a diffusion with great "
                   "jumps, declare `face_average` harmonic, or try -pc_type gamg"});
  }

  const SteadyEquation& equation_;
  std::deque<GridLevel> levels_;             // From the finest.
  std::vector<OwnedMatrix> interpolations_;  // To each level from the next.
  Owned<SNES, SNESDestroy> newton_;
  CallbackGuard guard_;
  bool was_shortened_ = false;  // The last step.
};

}  // namespace

NewtonSolution solve_by_newton(MPI_Comm comm, const SteadyEquation& equation, const Tensor& start) {
  int ranks = 1;
  MPI_Comm_size(comm, &ranks);
  if (ranks > equation.grid.points[0] - 2) return solve_by_newton(MPI_COMM_SELF, equation, start);
  const PetscLock lock;
  return SteadyNewton(comm, ranks, equation).solve(start);
}

}  // namespace residua
