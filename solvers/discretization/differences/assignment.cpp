#include "solvers/discretization/differences/assignment.hpp"

#include <cmath>

namespace residua::differences {

std::optional<std::vector<int>> best_assignment(int rows, int columns, const Worth& worth) {
  std::vector<double> row_price(rows);
  std::vector<double> column_price(columns + 1);
  // A spare column holds the row that is being added.
  const int spare = columns;
  std::vector<int> row_of(columns + 1, -1);
  for (int added = 0; added < rows; ++added) {
    // 1. The cheapest alternating path from the added row to a free column.
    std::vector<double> slack(columns, INFINITY);
    std::vector<int> before(columns, spare);
    std::vector<bool> reached(columns + 1);
    int end = spare;
    row_of[spare] = added;
    while (row_of[end] >= 0) {
      reached[end] = true;
      const int row = row_of[end];
      int nearest = -1;
      for (int column = 0; column < columns; ++column) {
        if (reached[column]) continue;
        const std::optional<int> gain = worth(row, column);
        const double cost = gain ? -*gain - row_price[row] - column_price[column] : INFINITY;
        if (cost < slack[column]) {
          slack[column] = cost;
          before[column] = end;
        }
        if (nearest < 0 || slack[column] < slack[nearest]) nearest = column;
      }
      if (nearest < 0 || std::isinf(slack[nearest])) return std::nullopt;
      const double rise = slack[nearest];
      for (int column = 0; column <= columns; ++column) {
        if (reached[column]) {
          row_price[row_of[column]] += rise;
          column_price[column] -= rise;
        } else {
          slack[column] -= rise;
        }
      }
      end = nearest;
    }
    // 2. Each row on the path moves on by one column.
    for (; end != spare; end = before[end]) row_of[end] = row_of[before[end]];
  }

  std::vector<int> column_of(rows);
  for (int column = 0; column < columns; ++column) {
    if (row_of[column] >= 0) column_of[row_of[column]] = column;
  }
  return column_of;
}

}  // namespace residua::differences
