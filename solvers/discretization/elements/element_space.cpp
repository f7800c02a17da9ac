#include "solvers/discretization/elements/element_space.hpp"

#include <algorithm>

#include "solvers/discretization/system.hpp"

namespace residua::elements {
namespace {

/// Nodes are numbered in the order of the cells. The corners of every cell rise, so those that
/// share an edge or a facet list its nodes in the same order.
NodeSet nodes_on(const ElementMesh& mesh, const Tensor& plex, int degree) {
  NodeSet nodes{Lagrange(mesh.dimension(), degree)};
  std::vector<int64_t> counts(mesh.whole_cell() + 1);
  std::vector<std::pair<CornerSet, int64_t>> homes;
  for (const Lagrange::Node& node : nodes.basis.nodes()) {
    CornerSet corners = 0;
    for (int k = 0; k < 4; ++k) corners |= node[k] > 0 ? 1U << k : 0;
    homes.emplace_back(corners, counts[corners]++);
  }
  const auto points = plex.accessor<int64_t, 2>();
  std::vector<int64_t> offsets(plex.max().item<int64_t>() + 1, -1);
  std::vector<int64_t> cells;
  int64_t total = 0;
  for (int64_t c = 0; c < mesh.size(); ++c) {
    for (const auto& [corners, place] : homes) {
      int64_t& offset = offsets[points[c][corners]];
      if (offset < 0) offset = std::exchange(total, total + counts[corners]);
      cells.push_back(offset + place);
    }
  }
  nodes.cells = at::tensor(cells, at::kLong).view({mesh.size(), -1});
  nodes.points = at::empty({total, mesh.dimension()}, at::kDouble);
  nodes.points.index_copy_(0, nodes.cells.flatten(),
                           mesh.points_at(nodes.basis.points()).flatten(0, 1));
  return nodes;
}

/// For each node, the first that is the same point of a periodic domain.
Tensor representatives(const WeakForm& form, const NodeSet& nodes) {
  Tensor first = at::arange(nodes.points.size(0));
  for (int a = 0; a < form.dimension(); ++a) {
    const Axis& axis = form.problem().axes[form.first_axis() + a];
    if (!axis.periodic) continue;
    const Tensor images = periodic_images(form, nodes.points, a);
    if ((images < 0).any().item<bool>()) {
      throw NotCovered("the mesh differs between the two ends of the periodic axis " + axis.name);
    }
    first = at::minimum(first, first.take(images));
  }
  return first;
}

}  // namespace

ElementSpace::ElementSpace(const WeakForm& form, const ElementMesh& mesh, int degree)
    : form_(form), mesh_(mesh) {
  const Tensor plex = plex_points(mesh);
  nodes_.push_back(nodes_on(mesh, plex, degree));
  if (form.has_pressure()) nodes_.push_back(nodes_on(mesh, plex, degree - 1));

  // The components are interleaved, so that a rank's rows lie in one part of the mesh.
  const auto count = static_cast<int>(form.components().size());
  std::vector<Tensor> keys;
  std::vector<int64_t> sizes;
  for (int c = 0; c < count; ++c) {
    const NodeSet& own = nodes_of(c);
    sizes.push_back(own.points.size(0));
    const Tensor share = representatives(form, own) * nodes().points.size(0);
    keys.push_back(share.floor_divide(sizes.back()) * count + c);
  }
  const auto [distinct, indices] =
      at::_unique(at::cat(keys), /*sorted=*/true, /*return_inverse=*/true);
  size_ = distinct.numel();
  unknowns_ = indices.split_with_sizes(sizes);
}

const NodeSet& ElementSpace::nodes_of(int component) const {
  return form_.components()[component].is_pressure ? nodes_.back() : nodes_.front();
}

Tensor ElementSpace::nodal_values(const Tensor& w) const {
  const Tensor values = at::empty({std::ssize(unknowns_), nodes().points.size(0)}, at::kDouble);
  for (int c = 0; c < std::ssize(unknowns_); ++c) {
    const NodeSet& own = nodes_of(c);
    const Tensor table = own.basis.tabulate(nodes().basis.points());
    const Tensor by_cell = w.take(unknowns_[c]).take(own.cells).mm(table.t());
    values[c].index_copy_(0, nodes().cells.flatten(), by_cell.flatten());
  }
  return values;
}

Tensor problem_points(const WeakForm& form, const Tensor& points) {
  std::vector<Tensor> columns;
  for (int a = -form.first_axis(); const Axis& axis : form.problem().axes) {
    Tensor column = a < 0 ? at::full({points.size(0)}, axis.min, at::kDouble) : points.select(1, a);
    const double rounding = 1e-12 * std::max(std::abs(axis.min), std::abs(axis.max));
    for (const double end : {axis.min, axis.max}) {
      column = column.masked_fill((column - end).abs() <= rounding, end);
    }
    columns.push_back(column);
    ++a;
  }
  return at::stack(columns, 1);
}

Tensor periodic_images(const WeakForm& form, const Tensor& points, int axis) {
  constexpr double rounding = 1e-10;
  const Tensor shares = points.clone();
  for (int a = 0; a < form.dimension(); ++a) {
    const Axis& span = form.problem().axes[form.first_axis() + a];
    shares.select(1, a).sub_(span.min).div_(span.max - span.min);
  }
  // The points at the ends, by a projection along which few are close.
  std::vector<double> direction = {1, 0.7548776662, 0.5698402910};
  direction.resize(form.dimension());
  direction[axis] = 0;
  const auto at = shares.accessor<double, 2>();
  const Tensor projected = shares.mv(at::tensor(direction, at::kDouble));
  const auto keys = projected.accessor<double, 1>();
  std::multimap<double, int64_t> ends;
  for (int64_t n = 0; n < points.size(0); ++n) {
    if (std::abs(at[n][axis] - 0.5) > 0.5 - rounding) ends.emplace(keys[n], n);
  }
  const Tensor images = at::arange(points.size(0));
  auto image = images.accessor<int64_t, 1>();
  for (const auto& [key, n] : ends) {
    image[n] = -1;
    const auto last = ends.upper_bound(key + 3 * rounding);
    for (auto other = ends.lower_bound(key - 3 * rounding); other != last; ++other) {
      bool is_image = true;
      for (int a = 0; a < form.dimension(); ++a) {
        is_image &= (std::abs(at[other->second][a] - at[n][a]) > rounding) == (a == axis);
      }
      if (is_image) image[n] = other->second;
    }
  }
  return images;
}

}  // namespace residua::elements
