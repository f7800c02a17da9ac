#pragma once

#include <vector>

#include "solvers/discretization/elliptic/equation.hpp"

namespace residua {

/// The zero of an equation on its own grid, by damped Newton from `start`, or else from zero. Needs
/// a live Runtime. Throws SolveFailure.
Tensor solve_steady(const SteadyEquation& equation, const Tensor& start = {});

/// The same to a relative error of about `tolerance`, from a start that may be far off.
Tensor approach_steady(const SteadyEquation& equation, const Tensor& start, double tolerance);

/// An equation's solutions on grids with these rising numbers of interior nodes per axis, each at
/// the stored entries of the equation's own grid. Inputs and solutions travel by bicubic splines.
/// Each solve starts from the one before, and the first from a sequence of coarser grids.
std::vector<Tensor> steady_references(const SteadyEquation& equation,
                                      const std::vector<int64_t>& interior_nodes);

}  // namespace residua
