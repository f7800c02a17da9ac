#include "solvers/tangent/steady/grid.hpp"

namespace residua {
namespace {

/// The entries that framing adds before and after y, and before and after x.
std::array<int64_t, 4> padding(const SteadyLayout& layout) {
  const int64_t before = layout.centred ? 1 : 0;
  const int64_t after = layout.stores_far_wall ? 0 : 1;
  return {before, after, before, after};
}

}  // namespace

const std::array<SteadyLayout, 3> steady_layouts = {
    {{.name = "nodes", .summary = "nodes, the boundary included", .stores_far_wall = true},
     {.name = "cell_centred", .summary = "cell centres", .centred = true},
     {.name = "omit_far_boundary", .summary = "nodes, without the far boundary"}}};

Tensor SteadyGrid::coordinates(int axis) const {
  return (at::arange(points[axis], at::kDouble) + (layout.centred ? 0.5 : 0)) * spacing(axis);
}

Tensor SteadyGrid::shares(int axis) const {
  return at::constant_pad_nd(at::ones({framed(axis) - 2}, at::kDouble), {1, 1}, 0.5);
}

SteadyGrid SteadyGrid::refined(int64_t factor) const {
  SteadyGrid fine = *this;
  for (const int axis : {0, 1}) fine.points[axis] += (factor - 1) * intervals(axis);
  return fine;
}

Tensor SteadyGrid::frame(const Tensor& field) const {
  require_shape(field, points, "a stationary field");
  return at::constant_pad_nd(field, padding(layout)).contiguous();
}

Tensor SteadyGrid::frame_coefficient(const Tensor& field) const {
  require_shape(field, points, "a coefficient");
  return at::replication_pad2d(field.unsqueeze(0), padding(layout))[0].contiguous();
}

Tensor SteadyGrid::unframe(const Tensor& field) const {
  const int64_t first = padding(layout)[0];
  return field.narrow(0, first, points[0]).narrow(1, first, points[1]).contiguous();
}

Tensor within_ring(const Tensor& framed) { return framed.slice(0, 1, -1).slice(1, 1, -1); }

Tensor without_ring(const Tensor& framed) {
  return at::constant_pad_nd(within_ring(framed), {1, 1, 1, 1}).contiguous();
}

}  // namespace residua
