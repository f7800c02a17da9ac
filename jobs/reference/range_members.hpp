#pragma once
// A problem with ranges is a family. Its reference is made of those of its members at the values
// that its grid has along the ranges, the last range varying fastest.

#include <vector>

#include "core/value.hpp"
#include "equation/problem.hpp"
#include "io/solution_file.hpp"

namespace residua {

inline constexpr int most_members = 125;

double member_count(const Problem& problem);

/// For each member, the problem's resolved settings with a value for each range.
std::vector<Value> member_settings(const Problem& problem, const Value& resolved);

/// The members' solutions as one, whose estimated error is the largest of theirs.
GridSolution joined_members(const Problem& problem, const std::vector<GridSolution>& solutions);

}  // namespace residua
