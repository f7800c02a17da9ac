#pragma once

#include <string>
#include <vector>

#include "jobs/study/grid.hpp"

namespace residua {

/// `Grid::report`, from a study's table [report] and the grid's axes. `narrowed` names the axes
/// that flags have set, which may thus have lost their baseline. Throws InputError.
Value read_grid_report(const Grid& grid, const Value& given,
                       const std::vector<std::string>& narrowed);

}  // namespace residua
