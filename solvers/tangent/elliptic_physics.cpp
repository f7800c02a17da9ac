#include "solvers/tangent/elliptic_physics.hpp"

#include <cmath>

#include "solvers/certificate/steady_certifier.hpp"
#include "solvers/discretization/elliptic/elliptic_solver.hpp"
#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

double total(const Tensor& terms) { return terms.sum().item<double>(); }

}  // namespace

Tensor SteadyPhysics::lift(const Tensor& prediction) const {
  return transfer(prediction, equation_.grid.with_shape(prediction.sizes()), equation_.grid, 0,
                  by_sines);
}

Tensor SteadyPhysics::defect(const Tensor& state) const {
  const Tensor w = add_frame(equation_.grid, state);
  within_ring(w).copy_(within_ring(system_.residual({.w = w})));
  return unframe(equation_.grid, w);
}

double SteadyPhysics::energy(const Tensor& defect) const {
  const BoxGrid& grid = equation_.grid;
  const Tensor squares = add_frame(grid, defect).square();
  double sum = cell_area(grid) * total(within_ring(squares));
  for (const int along : {0, 1}) {
    const Tensor walls = squares.select(1 - along, 0) + squares.select(1 - along, -1);
    sum += grid.lines[along].spacing() * total(walls * framed_shares(grid, along));
  }
  return sum;
}

Tensor SteadyPhysics::correction(const Tensor& state) const {
  // On the walls delta = -w. They enter F linearly, so the rest is a step from w without them.
  const Tensor framed = add_frame(equation_.grid, state);
  const Tensor w = without_ring(framed);
  // (A + diag(lambda + 3 gamma w^2)) delta = -F(w)
  const Tensor delta = EllipticSolver(system_.stencil(), 3, w).solve(-system_.residual({.w = w}));
  return unframe(equation_.grid, delta + (w - framed));
}

std::map<std::string, Tensor> SteadyPhysics::estimates(const Tensor& states) const {
  const BoxGrid& grid = equation_.grid;
  EllipticSolver shared(system_.stencil(), 0,
                        add_frame(grid, at::zeros(grid.shape(), at::kDouble)));
  std::vector<double> common(states.size(0), HUGE_VAL);
  std::vector<double> adapted = common;
  for (int64_t i = 0; i < states.size(0); ++i) {
    const Tensor w = without_ring(add_frame(grid, states[i]));
    const Tensor r = system_.residual({.w = w});
    if (!std::isfinite(total(r.square()))) continue;
    const auto energy_by = [&](EllipticSolver& m) {
      return cell_area(grid) * total(r * m.solve(r));
    };
    common[i] = adapted[i] = energy_by(shared);
    if (equation_.gamma == 0) continue;
    EllipticSolver own(system_.stencil(), 0.75, w);
    adapted[i] = energy_by(own);
  }
  return {{std::string(variational_common), at::tensor(common, at::kDouble)},
          {std::string(variational_adapted), at::tensor(adapted, at::kDouble)}};
}

std::unique_ptr<Certifier> SteadyPhysics::certifier() const {
  return std::make_unique<SteadyCertifier>(equation_);
}

}  // namespace residua
