#pragma once

#include <petscsnes.h>

#include <optional>

#include "solvers/reference/differences/discrete_equations.hpp"

namespace residua::differences {

/// Makes Newton's steps by sparse LU with pivoting: a side condition leaves zeros on the diagonal.
void use_direct_solves(SNES newton);
void use_direct_solves(KSP krylov);

double norm_of(Vec vector);

/// Solves F(t, w, 0) = 0 at a fixed time, by PETSc's SNES with the exact Jacobian.
class Newton {
 public:
  /// The equations must outlive it.
  Newton(DiscreteEquations& equations, double t);
  Newton(const Newton&) = delete;
  Newton& operator=(const Newton&) = delete;

  /// The solution that the iteration reaches from `guess`, if it converges.
  std::optional<Vector> solve_from(Vec guess);

  /// |d| / |r|, where F'(w) d = r for a fixed smooth r. Infinite if F'(w) is singular to rounding.
  /// It hardly depends on the mesh, unless the problem itself leaves its solution free.
  double sensitivity(Vec w);

  /// The d with F'(w) d = -F(w), unless F'(w) is singular to rounding.
  std::optional<Vector> step_from(Vec w);

  /// Whether F is finite at w.
  bool is_defined_at(Vec w);

 private:
  static PetscErrorCode residual(SNES newton, Vec w, Vec f, void* context);
  static PetscErrorCode jacobian(SNES newton, Vec w, Mat, Mat, void* context);
  void linearise(Vec w);

  DiscreteEquations& equations_;
  double t_;
  bool has_jacobian_ = false;
  CallbackGuard guard_;
  Matrix jacobian_;
  Owned<SNES, SNESDestroy> newton_;
};

}  // namespace residua::differences
