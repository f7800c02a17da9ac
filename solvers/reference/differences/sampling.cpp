#include "solvers/reference/differences/sampling.hpp"

#include "solvers/reference/evolution.hpp"

namespace residua::differences {
namespace {

/// Shapes: [nodes, nodes] -> [places, places].
Tensor interpolate(const std::vector<Interpolation>& along, const Tensor& values) {
  return along[1](along[0](values).t()).t();
}

/// A derivative on the grid at the first time, if [initial] gives it outright. The mesh's own first
/// state is a poor copy of one that has a kink or disagrees with the sides. Shape: [points].
std::optional<Tensor> initial_slice(const Problem& problem, const Derivative& derivative) {
  Expression value;
  try {
    value = initial_value(problem, pure_derivative(derivative.field, 0, derivative.orders[0]));
  } catch (const NotCovered&) {
    return std::nullopt;
  }
  MultiIndex in_space = derivative.orders;
  in_space[0] = 0;
  std::vector<Tensor> coordinates = grid_coordinates(problem);
  coordinates[0] = coordinates[0].slice(0, 0, 1);
  const Program given({value.along(in_space)}, problem.parameters, {derivative});
  return given(grid_points(coordinates), {})[0];
}

}  // namespace

GridSampler::GridSampler(const Problem& problem, const Unknowns& unknowns, const Program& outputs,
                         const Mesh& mesh)
    : problem_(problem), unknowns_(unknowns), outputs_(outputs) {
  const std::vector<Tensor> coordinates = grid_coordinates(problem);
  for (const Derivative& derivative : outputs.derivatives()) {
    std::vector<Interpolation>& along = interpolations_[derivative];
    for (int k = 0; k < 2; ++k) {
      if (k < std::ssize(unknowns.space)) {
        const int axis = unknowns.space[k];
        along.emplace_back(mesh.lines()[k], coordinates[axis], derivative.orders[axis]);
      } else {
        along.emplace_back(mesh.lines()[k], mesh.coordinates(k), 0);
      }
    }
  }
}

void GridSampler::add(const Tensor& state) {
  for (const auto& [derivative, along] : interpolations_) {
    std::vector<Tensor>& slices = slices_[derivative];
    const bool is_initial = unknowns_.marches && slices.empty();
    if (const auto given = is_initial ? initial_slice(problem_, derivative) : std::nullopt) {
      slices.push_back(*given);
    } else {
      const Tensor component = state.select(2, unknowns_.component_of(derivative));
      slices.push_back(interpolate(along, component).flatten());
    }
  }
}

SampledSolution GridSampler::solution() const {
  std::vector<Tensor> values;
  values.reserve(slices_.size());
  for (const auto& [derivative, slices] : slices_) values.push_back(at::cat(slices));
  return solution_from(problem_, outputs_, std::move(values));
}

Tensor transfer(const Tensor& state, const std::array<Line, 2>& lines, const Mesh& mesh) {
  const std::vector<Interpolation> along = {{lines[0], mesh.coordinates(0), 0},
                                            {lines[1], mesh.coordinates(1), 0}};
  std::vector<Tensor> components = state.unbind(2);
  for (Tensor& component : components) component = interpolate(along, component);
  return at::stack(components, 2);
}

}  // namespace residua::differences
