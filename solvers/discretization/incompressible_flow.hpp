#pragma once

#include <array>

#include "equation/problem.hpp"
#include "equation/program.hpp"

namespace residua {

/// The Navier-Stokes equations in a plane, for a velocity U and a pressure p:
///
///     mass U_t + inertia (U . grad) U + drag U + grad p - viscosity Lap U = force,    div U = 0.
///
/// It says nothing of initial or boundary conditions.
struct IncompressibleFlow {
  std::array<int, 2> axes;      ///< The problem's two axes of space.
  std::array<int, 2> velocity;  ///< The fields that are its components along them.
  int pressure;
  double mass;  ///< Zero if the problem is steady.
  double inertia;
  double drag;
  double viscosity;
  Program force;  ///< Both components. Names no derivatives.
};

/// Recognises those equations by their values, whatever the names, order and scale of the fields
/// and equations, and also in conservative form. Throws NotCovered for any others.
IncompressibleFlow as_incompressible_flow(const Problem& problem);

}  // namespace residua
