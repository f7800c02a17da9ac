#pragma once

#include "solvers/tangent/equation/formed_case.hpp"
#include "solvers/tangent/equation/workspace.hpp"
#include "solvers/tangent/ladder.hpp"

namespace residua {

/// A case by fourth-order differences, on a ladder of grids. It needs its `differences`. In time, a
/// resolution's steps stand for a tolerance, which falls as their fourth power.
Ladder difference_ladder(FormedCase formed, std::shared_ptr<GridWorkspace> workspace);

/// Its state to full accuracy, so many levels above the task grid or the first that sees its data.
/// `guess` is a task, from which Newton's method starts. Throws SolveFailure.
Tensor solve_by_differences(FormedCase formed, int levels, const Tensor& guess);

}  // namespace residua
