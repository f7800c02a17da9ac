#include "solvers/discretization/elliptic/framing.hpp"

#include <array>

namespace residua {
namespace {

/// The entries that framing adds before and after y, and before and after x.
std::array<int64_t, 4> padding(const BoxGrid& grid) {
  const int64_t before = grid.lines[0].layout == PointLayout::centres ? 1 : 0;
  const int64_t after = grid.lines[0].layout == PointLayout::nodes ? 0 : 1;
  return {before, after, before, after};
}

}  // namespace

Tensor framed_shares(const BoxGrid& grid, int axis) {
  return at::constant_pad_nd(at::ones({framed(grid, axis) - 2}, at::kDouble), {1, 1}, 0.5);
}

Tensor add_frame(const BoxGrid& grid, const Tensor& field) {
  require_shape(field, grid.shape(), "a stationary field");
  return at::constant_pad_nd(field, padding(grid)).contiguous();
}

Tensor frame_coefficient(const BoxGrid& grid, const Tensor& field) {
  require_shape(field, grid.shape(), "a coefficient");
  return at::replication_pad2d(field.unsqueeze(0), padding(grid))[0].contiguous();
}

Tensor unframe(const BoxGrid& grid, const Tensor& field) {
  const int64_t first = padding(grid)[0];
  const std::vector<int64_t> shape = grid.shape();
  return field.narrow(0, first, shape[0]).narrow(1, first, shape[1]).contiguous();
}

}  // namespace residua
