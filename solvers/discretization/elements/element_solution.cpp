#include "solvers/discretization/elements/element_solution.hpp"

#include <algorithm>

namespace residua::elements {

std::vector<NamedTensor> ElementSolution::arrays() const {
  std::vector<int64_t> described;
  for (const Derivative& component : components) {
    described.insert(described.end(), {component.field, component.orders[0]});
  }
  return {{"cells", nodes.cells},
          {"components", at::tensor(described, at::kLong).view({-1, 2})},
          {"nodes", nodes.points},
          {"times", times},
          {"values", values}};
}

ElementSolution ElementSolution::from(const std::vector<NamedTensor>& arrays) {
  const auto array = [&](const std::string& name, at::IntArrayRef shape) {
    const auto found = std::ranges::find(arrays, name, &NamedTensor::name);
    if (found == arrays.end()) throw std::invalid_argument(name + " is missing");
    require_shape(found->values, shape, name);
    return found->values;
  };
  const Tensor points = array("nodes", {any_extent, any_extent});
  const Tensor cells = array("cells", {any_extent, any_extent}).to(at::kLong);
  const Tensor described = array("components", {any_extent, 2});
  const Tensor times = array("times", {any_extent});
  std::vector<Derivative> components;
  for (const Tensor& row : described.unbind()) {
    components.push_back({row[0].item<int>(), {row[1].item<int>()}});
  }
  const int dimension = points.size(1) == 2 ? 2 : 3;
  Lagrange basis(dimension, 1);
  while (basis.size() < cells.size(1) && basis.degree() < Lagrange::max_degree) {
    basis = Lagrange(dimension, basis.degree() + 1);
  }
  require_shape(points, {any_extent, dimension}, "nodes");
  require_shape(cells, {any_extent, basis.size()}, "cells");
  return {{basis, cells, points},
          components,
          times,
          array("values", {times.size(0), described.size(0), points.size(0)})};
}

std::optional<int> ElementSolution::component_for(const Problem& problem,
                                                  const Derivative& derivative) const {
  const Derivative in_time{derivative.field, {problem.has_time() ? derivative.orders[0] : 0}};
  const auto found = std::ranges::find(components, in_time);
  if (found == components.end()) return std::nullopt;
  return static_cast<int>(found - components.begin());
}

Tensor ElementSolution::at(const LocatedPoints& points, const Problem& problem,
                           const Derivative& derivative) const {
  return points.evaluate(values.select(1, component_for(problem, derivative).value()),
                         axes_in(derivative.orders, problem.has_time() ? 1 : 0));
}

}  // namespace residua::elements
