#pragma once
// Regions, interfaces, windows and grids follow the branches of `where`. So whatever else jumps or
// has a kink at a known place is written out in branches: floor and mod, the cut of atan2, and
// tables that are constant or linear in a few boxes.

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// The same problem within its domain, at its parameters. On the domain's edge, floor and mod take
/// their limits from inside. Throws InputError for a jump that matters and cannot be written so.
Problem with_steps_as_branches(Problem problem);

/// `read_problem`, before that.
Problem read_problem_as_written(const Settings& root);

/// Those that place the steps of a floor, a mod or a test on atan2, and so must not change after.
std::vector<std::string> parameters_of_steps(const Problem& as_written);

}  // namespace residua
