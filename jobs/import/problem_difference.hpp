#pragma once

#include <optional>
#include <string>

#include "equation/problem.hpp"

namespace residua {

/// The first way in which a run was trained on something other than the `wanted` problem, as a
/// clause: "its nu is 0.02, and the problem's 0.01". Weights, names, observations, constant
/// factors and the way of writing do not count, nor do the values that the run learned, nor
/// conditions that it may have left to its [transform].
std::optional<std::string> problem_difference(const Problem& run, const Problem& wanted);

}  // namespace residua
