#include "jobs/prediction/locations.hpp"

#include <algorithm>
#include <format>

#include "core/memory.hpp"
#include "equation/axes.hpp"
#include "equation/domain.hpp"
#include "jobs/reference/solution_points.hpp"

namespace residua {
namespace {

/// Gmsh takes about a minute for so many nodes.
constexpr double most_mesh_nodes = 2e6;

/// Every point of `inner`, once for each point of `outer`. Together they have these axes.
GridSolution product_of(const GridSolution& outer, const GridSolution& inner,
                        const std::vector<Axis>& axes) {
  double count = 1;
  for (const GridSolution* factor : {&outer, &inner}) {
    for (const int64_t extent : factor->shape()) count *= static_cast<double>(extent);
  }
  require_memory(16 * count * std::ssize(axes), std::format("a list of {:.3g} points", count),
                 "ask for fewer points, or for fewer values with --at");
  const Tensor within = points_of(inner);
  const Tensor frames =
      outer.coordinates.empty() ? at::empty({1, 0}, at::kDouble) : points_of(outer);
  const std::vector<std::string> outer_names = names_of(outer.coordinates);
  const std::vector<std::string> inner_names = names_of(inner.coordinates);
  GridSolution product{.is_scattered = true, .notes = inner.notes};
  for (const Axis& axis : axes) {
    const auto a = std::ranges::find(outer_names, axis.name) - outer_names.begin();
    const auto b = std::ranges::find(inner_names, axis.name) - inner_names.begin();
    product.coordinates.push_back(
        {axis.name, a < std::ssize(outer_names)
                        ? frames.select(1, a).repeat_interleave(within.size(0))
                        : within.select(1, b).repeat({frames.size(0)})});
  }
  return product;
}

/// A mesh's nodes, for each value that a grid has along the axes that the mesh lacks.
GridSolution nodes_in_frames(const Mesh& mesh, const Frame& frame, GridSolution grid,
                             const std::vector<Axis>& axes) {
  std::erase_if(grid.coordinates, [&](const NamedTensor& axis) {
    return std::ranges::count(frame.names, axis.name);
  });
  GridSolution nodes{.is_scattered = true};
  for (int k = 0; k < mesh.dimension(); ++k) {
    nodes.coordinates.push_back({frame.names[k], mesh.nodes.select(1, k)});
  }
  return product_of(grid, nodes, axes);
}

bool holds_any(const Frame& frame, const Slices& slices) {
  return std::ranges::any_of(frame.names,
                             [&](const std::string& name) { return slices.contains(name); });
}

/// A mesh whose nodes are about as far apart as a grid's points, unless it is a user's own.
Mesh mesh_like(const GridSolution& grid, const Geometry& geometry) {
  const Frame& frame = geometry.frame();
  double spacing = 0;
  for (int k = 0; k < geometry.dimension(); ++k) {
    const auto cells = static_cast<double>(grid.coordinates[frame.axes[k]].values.numel() - 1);
    spacing = std::max(spacing, (frame.upper[k] - frame.lower[k]) / cells);
  }
  const double nodes = geometry.measure() / std::pow(spacing, geometry.dimension());
  if (!geometry.is_given_mesh() && nodes > most_mesh_nodes) {
    throw InputError({.place = "--grid",
                      .cause = std::format("a mesh that fine has about {:.2g} nodes, and the limit "
                                           "is {:g}",
                                           nodes, most_mesh_nodes),
                      .remedy = "ask for fewer points, or write a grid as .h5"});
  }
  return geometry.mesh(
      {.order = 2, .size = 2 * spacing, .edges_per_turn = geometry.dimension() == 2 ? 48 : 16});
}

/// Those facets alone, as the cells of a mesh whose nodes follow them in order.
Mesh mesh_of_facets(const Mesh& mesh, const Tensor& which) {
  const Tensor facets = mesh.facets.index_select(0, which);
  // An edge lists its middle last.
  const Tensor along =
      mesh.dimension() == 2 ? facets.index_select(1, at::tensor({0, 2, 1}, at::kLong)) : facets;
  const Tensor visits = along.contiguous().flatten();
  std::vector<int64_t> numbers(mesh.nodes.size(0), -1);
  std::vector<int64_t> kept;
  for (const int64_t node : std::span(visits.const_data_ptr<int64_t>(), visits.numel())) {
    if (numbers[node] >= 0) continue;
    numbers[node] = std::ssize(kept);
    kept.push_back(node);
  }
  return {.order = mesh.order,
          .nodes = mesh.nodes.index_select(0, at::tensor(kept)),
          .cells = at::tensor(numbers).take(facets)};
}

}  // namespace

Tensor values_along(const Axis& axis, int64_t count) {
  return position_along(axis, at::linspace(0, 1, count, at::kDouble)).clamp(axis.min, axis.max);
}

GridSolution own_grid(const ContinuousSolution& solution, const std::vector<int64_t>& counts,
                      const Slices& slices) {
  std::vector<std::string> free = names_of(solution.axes());
  std::erase_if(free, [&](const std::string& name) { return slices.contains(name); });
  if (counts.size() > 1 && counts.size() != free.size()) {
    throw InputError(
        {.place = "--grid",
         .cause = std::format("it has {} counts for {} axes", counts.size(), free.size()),
         .remedy = "give one count, or one for each of " + join(free)});
  }
  GridSolution grid;
  std::size_t next = 0;
  for (const Axis& axis : solution.axes()) {
    if (slices.contains(axis.name)) {
      grid.coordinates.push_back({axis.name, at::tensor(slices.at(axis.name))});
      continue;
    }
    const int64_t count = counts.empty() ? solution.problem().grid.at(grid.coordinates.size())
                                         : counts[next++ % counts.size()];
    grid.coordinates.push_back({axis.name, values_along(axis, count)});
  }
  return grid;
}

bool spans_a_shape(const Problem& problem, const Slices& slices) {
  return problem.geometry && !holds_any(problem.geometry->frame(), slices);
}

Locations mesh_locations(const Problem& problem, const GridSolution& grid) {
  const Geometry& geometry = *problem.geometry;
  const Mesh mesh = mesh_like(grid, geometry);
  return {.points = nodes_in_frames(mesh, geometry.frame(), grid, problem.axes),
          .cells = mesh.cells,
          .cell_dimension = geometry.dimension()};
}

Locations side_locations(const Problem& problem, const GridSolution& grid,
                         const std::vector<Side>& sides, const Slices& slices) {
  const std::shared_ptr<const Geometry> geometry = geometry_of(problem);
  const auto has_part = [&](const Side& side) { return part_of(side, *geometry).has_value(); };
  if (!geometry || !std::ranges::all_of(sides, has_part) || holds_any(geometry->frame(), slices)) {
    throw InputError({.place = "--on",
                      .cause = "only a whole side in space of two or three dimensions has a mesh",
                      .remedy = "choose the place with --at alone, as in --at x=0"});
  }
  const Mesh whole = mesh_like(grid, *geometry);
  std::vector<Tensor> facets;
  facets.reserve(sides.size());
  for (const Side& side : sides) facets.push_back(whole.part_facets[*part_of(side, *geometry)]);
  const Mesh mesh = mesh_of_facets(whole, distinct_values(at::cat(facets)));
  return {.points = nodes_in_frames(mesh, geometry->frame(), grid, problem.axes),
          .cells = mesh.cells,
          .cell_dimension = geometry->dimension() - 1};
}

GridSolution read_locations_with(const Path& path, const Problem& problem, const Slices& slices) {
  std::vector<std::string> free = names_of(problem.axes);
  std::erase_if(free, [&](const std::string& name) { return slices.contains(name); });
  if (free.empty()) {
    throw InputError({.file = path,
                      .cause = "has nothing to add, since --at holds every axis",
                      .remedy = "remove --on, or leave an axis free"});
  }
  return with_slices(read_locations(path, free, problem.fields), problem.axes, slices);
}

GridSolution with_slices(const GridSolution& others, const std::vector<Axis>& axes,
                         const Slices& slices) {
  if (slices.empty()) return others;
  GridSolution held;
  GridSolution grid{.notes = others.notes};
  auto next = others.coordinates.begin();
  for (const Axis& axis : axes) {
    const bool is_held = slices.contains(axis.name);
    if (is_held) held.coordinates.push_back({axis.name, at::tensor(slices.at(axis.name))});
    grid.coordinates.push_back(is_held ? held.coordinates.back() : *next++);
  }
  return others.is_scattered ? product_of(held, others, axes) : grid;
}

GridSolution block_of(const GridSolution& solution, const ArrayBlock& block) {
  GridSolution part{.coordinates = solution.coordinates,
                    .fields = solution.fields,
                    .is_scattered = solution.is_scattered};
  for (std::size_t a = 0; a < part.coordinates.size(); ++a) {
    const std::size_t along = part.is_scattered ? 0 : a;
    Tensor& values = part.coordinates[a].values;
    values = values.narrow(0, block.offsets[along], block.extents[along]);
  }
  for (NamedTensor& field : part.fields) {
    for (int64_t a = 0; a < field.values.dim(); ++a) {
      field.values = field.values.narrow(a, block.offsets[a], block.extents[a]);
    }
  }
  return part;
}

GridSolution at_entries(GridSolution grid, std::size_t axis, const Tensor& entries) {
  grid.scores.clear();
  grid.coordinates[axis].values = grid.coordinates[axis].values.take(entries);
  for (NamedTensor& field : grid.fields) field.values = field.values.index_select(axis, entries);
  return grid;
}

GridSolution in_rising_order(GridSolution grid) {
  for (std::size_t a = 0; a < grid.coordinates.size(); ++a) {
    const Tensor x = grid.coordinates[a].values;
    if ((x.diff() > 0).all().item<bool>()) continue;
    const auto [sorted, order] = x.sort();
    const Tensor is_new = at::cat({at::ones({1}, at::kBool), sorted.diff() > 0});
    grid = at_entries(std::move(grid), a, order.masked_select(is_new));
  }
  return grid;
}

Tensor distinct_values(const Tensor& values) {
  return std::get<0>(at::_unique(values, /*sorted=*/true));
}

}  // namespace residua
