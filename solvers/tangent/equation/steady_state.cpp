#include "solvers/tangent/equation/steady_state.hpp"

#include <cmath>

#include "solvers/reference/equilibrium.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

DeclaredSteadyState::DeclaredSteadyState(DiscreteCase posed, std::vector<int64_t> shape,
                                         bool corrects_fully)
    : case_(std::move(posed)),
      shape_(std::move(shape)),
      is_affine_(residua::is_affine(case_.problem())),
      corrects_fully_(corrects_fully || is_affine_),
      system_(case_.scheme(), case_.scheme().rules, case_.grid()) {}

Tensor DeclaredSteadyState::lift(const Tensor& prediction) const {
  return transfer(prediction, case_.grid().with_shape(prediction.sizes()), case_.grid());
}

Tensor DeclaredSteadyState::defect(const Tensor& state) const {
  return system_.residual({.w = system_.from_points(state)}).view(shape_);
}

double DeclaredSteadyState::energy(const Tensor& defect) const {
  const Tensor volumes = weights();
  const Tensor areas = at::zeros_like(volumes);
  for (int64_t a = 0; a < std::ssize(case_.grid().lines); ++a) {
    const GridLine& line = case_.grid().lines[a];
    if (line.is_periodic()) continue;
    for (const int end : {0, -1})
      areas.select(a, end).add_(volumes.select(a, end), 2 / line.spacing());
  }
  return (at::where(areas > 0, areas, volumes) * defect.square()).sum().item<double>();
}

Tensor DeclaredSteadyState::correction(const Tensor& state) const {
  if (corrects_fully_) return case_.equilibrium(state).view(shape_) - state;
  const SolveLabel label{"the tangent solve"};
  const Instant anchor{.w = system_.from_points(state)};
  if (!differences::is_defined_at(anchor, system_)) {
    throw SolveFailure(
        {.solver = label.solver,
         .reason = "an equation or a condition is not a finite number at the anchor",
         .residual = NAN,
         .remedy = "check that the predictions are in physical units, or use the medoid anchor"});
  }
  Newton newton(system_);
  if (std::isinf(differences::sensitivity_at(anchor, system_, newton))) {
    throw undetermined("their matrix is singular at the anchor", label);
  }
  return newton.solve_linearised(-system_.residual(anchor)).x.view(shape_);
}

}  // namespace residua
