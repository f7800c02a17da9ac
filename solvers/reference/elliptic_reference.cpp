#include "solvers/reference/elliptic_reference.hpp"

#include "solvers/discretization/elliptic/elliptic_system.hpp"
#include "solvers/discretization/elliptic/refinement.hpp"
#include "solvers/integrators/newton.hpp"

namespace residua {

Tensor solve_steady(const SteadyEquation& equation, const Tensor& start) {
  EllipticSystem system(equation);
  const Tensor zero = at::zeros({system.rows().size()}, at::kDouble);
  Newton newton(system,
                {.step_length = std::bind_front(&EllipticSystem::step_length, &system),
                 // Counted from F(0) = -f, so that the start does not change the answer.
                 .residual_floor = 1e-11 * system.residual({.w = zero}).norm().item<double>(),
                 .step_tolerance = 1e-8,
                 .most_steps = 100});
  if (const auto u = newton.solve(start.defined() ? system.from_points(start) : zero)) {
    return system.to_points(*u);
  }
  Stop stop = newton.last_stop("the stationary solve");
  stop.remedy = "check the units of the forcing and of gamma, and PETSc's options";
  throw SolveFailure(stop);
}

std::vector<Tensor> steady_references(const SteadyEquation& equation,
                                      const std::vector<int64_t>& interior_nodes) {
  // Each of the grids that lead up to the first has a third of the next one's cells. A linear
  // equation takes one step from any start.
  std::vector<int64_t> sizes = interior_nodes;
  while (equation.gamma > 0 && (sizes.front() + 1) / 3 >= 16) {
    sizes.insert(sizes.begin(), (sizes.front() + 1) / 3 - 1);
  }
  BoxGrid last = equation.grid;
  Tensor u = at::zeros(last.shape(), at::kDouble);
  std::vector<Tensor> solutions;
  for (const int64_t nodes : sizes) {
    const BoxGrid grid = even_grid({nodes + 2, nodes + 2}, {last.lines[0].max, last.lines[1].max},
                                   PointLayout::nodes);
    u = solve_steady(carried_to(equation, grid, by_splines),
                     transfer(u, last, grid, 0, by_splines));
    last = grid;
    if (nodes >= interior_nodes.front()) {
      solutions.push_back(transfer(u, last, equation.grid, 0, by_splines));
    }
  }
  return solutions;
}

}  // namespace residua
