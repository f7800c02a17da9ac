#pragma once

#include "solvers/discretization/elliptic/equation.hpp"
#include "solvers/discretization/transfer.hpp"

namespace residua {

/// The equation on any other grid of its domain. The forcing is interpolated from the unknowns
/// alone, and the logarithm of the diffusion from all its entries, so the medium should be smooth.
SteadyEquation carried_to(const SteadyEquation& equation, const BoxGrid& grid, LineTransfer method);

/// The equation on a grid with `factor` times the cells, carried by cubics. Under harmonic face
/// averages the medium is constant around each entry instead, and its jumps stay where they are.
SteadyEquation refine_equation(const SteadyEquation& equation, int64_t factor);

}  // namespace residua
