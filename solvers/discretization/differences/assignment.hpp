#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace residua::differences {

/// What pairing a row with a column is worth, from 0 to a million, or nothing if it is forbidden.
using Worth = std::function<std::optional<int>(int row, int column)>;

/// A column of its own for each row, such that the total worth is greatest, by the Hungarian
/// method. Nothing if no such pairing exists.
std::optional<std::vector<int>> best_assignment(int rows, int columns, const Worth& worth);

}  // namespace residua::differences
