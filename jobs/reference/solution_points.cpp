#include "jobs/reference/solution_points.hpp"

#include "equation/problem.hpp"

namespace residua {

Tensor points_of(const GridSolution& solution) {
  const std::vector<Tensor> coordinates = values_of(solution.coordinates);
  return solution.is_scattered ? at::stack(coordinates, 1) : grid_points(coordinates);
}

}  // namespace residua
