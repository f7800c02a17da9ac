#include "solvers/discretization/elliptic/refinement.hpp"

namespace residua {
namespace {

/// The means around the points of a finer line, of values that are constant around their own.
Tensor by_box_means(const Tensor& values, const GridLine& from, const GridLine& to) {
  const Tensor index =
      (at::arange(to.points, at::kDouble) + to.position(0)) * from.cells() / to.cells() -
      from.position(0);
  const Tensor below = index.floor().to(at::kLong);
  const Tensor above = ((index - below - 0.5) * to.cells() / from.cells() + 0.5).clamp(0, 1);
  const auto row = [&](const Tensor& i) {
    return values.index_select(0, i.clamp(0, from.points - 1));
  };
  return row(below) * (1 - above).unsqueeze(1) + row(below + 1) * above.unsqueeze(1);
}

}  // namespace

SteadyEquation carried_to(const SteadyEquation& equation, const BoxGrid& grid,
                          LineTransfer method) {
  // The unknowns are the centres of the cells around them.
  BoxGrid unknowns = equation.grid;
  for (GridLine& line : unknowns.lines) {
    if (line.layout == PointLayout::centres) continue;
    const double half = line.spacing() / 2;
    line = {line.min + half, line.max - half, line.cells() - 1, PointLayout::centres};
  }
  SteadyEquation carried = equation;
  carried.grid = grid;
  carried.forcing =
      transfer(within_ring(add_frame(equation.grid, equation.forcing)), unknowns, grid, 0, method);
  carried.diffusion = transfer(equation.diffusion.log(), equation.grid, grid, 0, method).exp();
  return carried;
}

SteadyEquation refine_equation(const SteadyEquation& equation, int64_t factor) {
  SteadyEquation fine = carried_to(equation, equation.grid.refined(factor), by_cubics);
  if (equation.average == FaceAverage::harmonic) {
    const Tensor resistance = equation.diffusion.reciprocal();
    fine.diffusion = transfer(resistance, equation.grid, fine.grid, 0, by_box_means).reciprocal();
  }
  return fine;
}

}  // namespace residua
