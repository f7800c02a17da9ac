#include "solvers/reference/steady/steady_reference.hpp"

#include "solvers/reference/steady/steady_newton.hpp"
#include "solvers/tangent/steady/refinement.hpp"

namespace residua {
namespace {

/// The intervals of the grids that lead up to one with `intervals`, each a third of the next.
std::vector<int64_t> leading_up_to(int64_t intervals) {
  std::vector<int64_t> sequence;
  while ((intervals /= 3) >= 16) sequence.insert(sequence.begin(), intervals);
  return sequence;
}

}  // namespace

std::vector<Tensor> steady_references(MPI_Comm comm, const SteadyEquation& equation,
                                      const std::vector<int64_t>& interior_nodes) {
  SteadyGrid last = equation.grid;
  Tensor u = at::zeros(last.points, at::kDouble);
  const auto solve_with = [&](int64_t intervals) {
    const SteadyGrid grid{.layout = steady_layouts.front(),
                          .points = {intervals + 1, intervals + 1},
                          .lengths = equation.grid.lengths};
    u = solve_by_newton(comm, spline_equation(equation, grid), spline_field(u, last, grid)).field;
    last = grid;
  };

  for (const int64_t intervals : leading_up_to(interior_nodes.at(0) + 1)) solve_with(intervals);
  std::vector<Tensor> solutions;
  for (const int64_t nodes : interior_nodes) {
    solve_with(nodes + 1);
    solutions.push_back(spline_field(u, last, equation.grid));
  }
  return solutions;
}

}  // namespace residua
