#pragma once

#include "core/error.hpp"
#include "solvers/reference/differences/mesh.hpp"

namespace residua::differences {

struct Equilibrium {
  Vector state;
  double sensitivity = 0;  ///< As `Newton::sensitivity`, and finite.
};

/// Solves a steady scheme's `rules`, or the `start` of one that marches. Newton's method starts
/// from `hint`, unless that is null, then from the scheme's guess, from zero and from one.
///
/// Throws SolveFailure if it converges from none of them, or if the solution is not isolated.
Equilibrium find_equilibrium(const Scheme& scheme, const Mesh& mesh, Vec hint);

/// The failure of a problem that leaves its solution free, or has none.
SolveFailure undetermined(const std::string& evidence);

}  // namespace residua::differences
