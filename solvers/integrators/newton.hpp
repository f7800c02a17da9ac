#pragma once

#include <petscsnes.h>

#include <functional>
#include <optional>
#include <string>

#include "core/error.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// What a failure's message calls a solve, its resolution, and the setting that raises it.
struct SolveLabel {
  std::string solver = "the reference solver";
  std::string resolution = "this grid";
  std::string key = "reference.cells";
};

/// Makes a SNES solve the stages of implicit steps: undamped, and with the factors of an earlier
/// Jacobian while those converge quickly. An iteration that contracts by q leaves q / (1 - q) times
/// its last change.
class SimplifiedNewton {
 public:
  SimplifiedNewton(SNES newton, const DiscreteSystem& system, int most_iterations);
  SimplifiedNewton(const SimplifiedNewton&) = delete;
  SimplifiedNewton& operator=(const SimplifiedNewton&) = delete;

  /// The error that a stage may keep: the larger of an absolute one and a share of its norm.
  void allow(double absolute, double share) { allowed_ = {absolute, share}; }

  bool needs_factors(double shift) const { return shift != shift_ || is_slow_; }
  void note_factors(double shift);
  /// Whether they were made during the last solve.
  bool has_new_factors() const { return are_new_; }

  /// From the second iteration on, the changes alone can show convergence, before F is known.
  void foresee(PetscInt iteration, double size, double change);
  /// Whether they have, so that F is not needed.
  bool is_settled() const { return is_settled_; }

 private:
  SNESConvergedReason judge(PetscInt iteration, double size, double change, double residual);
  bool leaves_little(PetscInt iteration, double q, double size, double change) const;

  const DiscreteSystem& system_;
  std::pair<double, double> allowed_;
  double shift_ = NAN;
  bool is_slow_ = false;
  bool are_new_ = false;
  bool is_settled_ = false;
  double last_change_ = 0;
  double last_residual_ = 0;
};

struct NewtonMethod {
  /// PETSc's line searches, tried in turn, each from the guess.
  std::vector<SNESLineSearchType> searches{SNESLINESEARCHNONE};
  /// The share of a step from w to take, if a system knows better than a line search.
  std::function<double(const Tensor& w, const Tensor& delta)> step_length{};
  /// It stops once |F| is below this floor, or after a step this small beside w. Convergence
  /// is quadratic, so such a step leaves only rounding error.
  double residual_floor = 0;
  double step_tolerance = 1e-7;
  int most_steps = 40;
  /// It gives up once |F| has grown by this factor.
  double divergence = PETSC_UNLIMITED;
  /// If positive, it is a SimplifiedNewton, which leaves this share of |w| as error.
  double stage_tolerance = 0;
  bool takes_options = true;  ///< PETSc's, with no prefix.
};

/// Newton's method for a system, by PETSc's SNES. It needs a live Runtime, and takes the PetscLock.
/// Every call is collective, and has the same result on every rank.
class Newton {
 public:
  /// r(x) = 0, where r' is the system's linearisation at `instant(x)` with this shift.
  struct Equations {
    std::function<Tensor(const Tensor& x)> residual;
    std::function<Instant(const Tensor& x)> instant;
    double shift = 0;
  };

  /// The system must outlive it.
  explicit Newton(DiscreteSystem& system, NewtonMethod method = {});
  Newton(const Newton&) = delete;
  Newton& operator=(const Newton&) = delete;

  /// The w with F(t, w, shift (w - base)) = 0 that the iteration reaches, if it converges. Without
  /// a base, w' is zero.
  std::optional<Tensor> solve(const Tensor& guess, double t = 0, double shift = 0,
                              const Tensor& base = {});
  std::optional<Tensor> solve(const Tensor& guess, const Equations& equations);
  /// How the last solve ended, without a remedy.
  Stop last_stop(std::string solver) const;
  /// Lets one preconditioner serve so many steps.
  void keep_preconditioner_for(int steps);

  /// Sets J = dF/dw + shift dF/dw', which the next two apply.
  void linearise(const Instant& at, double shift = 0);
  Tensor multiply(const Tensor& x) const;
  LinearSolution solve_linearised(const Tensor& b) const;

 private:
  std::optional<Tensor> iterate(const Tensor& guess);

  DiscreteSystem& system_;
  NewtonMethod method_;
  const Equations* equations_ = nullptr;               // During a solve.
  std::pair<double, double> linearised_at_{NAN, NAN};  // The time and the shift.
  Matrix jacobian_;
  Owned<SNES, SNESDestroy> newton_;
  SNESLineSearch search_ = nullptr;  // The SNES's own, as is the Krylov solver.
  KSP krylov_ = nullptr;
  std::optional<SimplifiedNewton> simplified_;
};

}  // namespace residua
