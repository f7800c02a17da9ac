#pragma once

#include <string>
#include <vector>

#include "jobs/study/grid.hpp"

namespace residua {

/// "burgers, soap, train.lr 0.001, seed 2", without the axes that do not vary.
std::string label_of(const Grid& grid, const Value::Table& cell, int64_t seed);

/// The grid, the study's own settings, and the rules that apply to any cell: a line each.
std::vector<std::string> describe_grid(const Grid& grid);

/// What `full` has and `grid` lacks: "problem [kdv, cavity]; seeds [1, 2]". Empty if nothing.
std::string describe_omissions(const Grid& grid, const Grid& full);

}  // namespace residua
