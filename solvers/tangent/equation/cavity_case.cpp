#include "solvers/tangent/equation/cavity_case.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/discretization/cavity/stream_system.hpp"
#include "solvers/reference/cavity_solver.hpp"

namespace residua {

Ladder cavity_ladder(const FormedCase& formed) {
  Problem problem = formed.problem();
  problem.grid = formed.measure().grid().shape();
  const auto solver = std::make_shared<const CavitySolver>(problem);
  const auto cells_at = [cells = std::ranges::max(problem.grid) - 1](int level) {
    return static_cast<int>(std::llround(std::ldexp(cells, level)));
  };
  const auto grid_of = [flow = EnclosedFlow(problem), cells_at](int level) {
    return StreamSystem::clustered_grid(flow, cells_at(level));
  };
  int finest = 8;
  while (cells_at(finest) > 300) --finest;
  int coarsest = finest - 1;
  while (cells_at(coarsest - 1) >= 14 &&
         formed.geometry->scales.are_seen_by(grid_of(coarsest - 1))) {
    --coarsest;
  }
  const auto state = [=](Resolution at) {
    formed.require_seen_by(grid_of(at.level));
    const PetscLock lock;
    const SampledSolution found =
        solver->solve_once(MPI_COMM_SELF, cells_at(at.level), ignore_progress);
    return formed.measure().assemble(at::stack(found.fields, -1), false);
  };
  return {.weights = formed.measure().weights(),
          .coarsest = coarsest,
          .finest = finest,
          .space_order = 2,
          .iterates = false,
          .solve = [state](Resolution at, const Tensor& /*start*/,
                           double /*tolerance*/) { return state(at); },
          .work = [cells_at](int level) { return 200.0 * cells_at(level) * cells_at(level); },
          .state = state};
}

}  // namespace residua
