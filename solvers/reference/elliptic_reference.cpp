#include "solvers/reference/elliptic_reference.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/discretization/elliptic/elliptic_system.hpp"
#include "solvers/discretization/elliptic/refinement.hpp"
#include "solvers/integrators/newton.hpp"

namespace residua {

namespace {

Tensor damped_newton(EllipticSystem& system, const Tensor& start, double step_tolerance) {
  const Tensor zero = at::zeros({system.rows().size()}, at::kDouble);
  Newton newton(system,
                {.step_length = std::bind_front(&EllipticSystem::step_length, &system),
                 // Counted from F(0) = -f, so that the start does not change the answer.
                 .residual_floor = 1e-11 * system.residual({.w = zero}).norm().item<double>(),
                 .step_tolerance = step_tolerance,
                 .most_steps = 100});
  if (const auto u = newton.solve(start.defined() ? system.from_points(start) : zero)) {
    return system.to_points(*u);
  }
  Stop stop = newton.last_stop("the stationary solve");
  stop.remedy = "check the units of the forcing and of gamma, and PETSc's options";
  throw SolveFailure(stop);
}

}  // namespace

Tensor solve_steady(const SteadyEquation& equation, const Tensor& start) {
  EllipticSystem system(equation);
  return damped_newton(system, start, 1e-8);
}

Tensor approach_steady(const SteadyEquation& equation, const Tensor& start, double tolerance) {
  tolerance = std::clamp(tolerance, EllipticSolver::full_accuracy, 1e-2);
  if (equation.gamma == 0) {
    const SteadyStencil<double> stencil(equation);
    const Tensor f = add_frame(equation.grid, equation.forcing);
    return unframe(equation.grid,
                   EllipticSolver(stencil, 0, at::zeros_like(f), tolerance).solve(f));
  }
  // After a step of relative size s, both its linear solve and its linearisation leave about s^2.
  const double last_step = std::sqrt(tolerance);
  EllipticSystem system(equation, last_step);
  return damped_newton(system, start, last_step);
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
