#pragma once
// A *framed* field is one on an even grid in a plane, with zeros added for the walls that it lacks.
// On every layout its outermost ring then belongs to the walls, and all within the ring is unknown.
// It is contiguous, so that the neighbours of entry p are p +- 1 and p +- `framed(grid, 1)`.

#include "solvers/discretization/grid.hpp"

namespace residua {

/// The entries along an axis.
inline int64_t framed(const BoxGrid& grid, int axis) {
  return grid.lines[axis].cells() + (grid.lines[axis].layout == PointLayout::centres ? 2 : 1);
}

/// hx hy.
template <class Number = double>
Number cell_area(const BoxGrid& grid) {
  return grid.lines[0].spacing<Number>() * grid.lines[1].spacing<Number>();
}

/// The trapezoid rule in units of the spacing: 1/2 on the ring and 1 within. Shape: [framed].
Tensor framed_shares(const BoxGrid& grid, int axis);

/// A new tensor. Shapes: stored -> framed.
Tensor add_frame(const BoxGrid& grid, const Tensor& field);
/// As `add_frame`, but a missing wall repeats the entry beside it.
Tensor frame_coefficient(const BoxGrid& grid, const Tensor& field);
/// Shapes: framed -> stored.
Tensor unframe(const BoxGrid& grid, const Tensor& field);

/// A view of a framed field's unknowns.
inline Tensor within_ring(const Tensor& field) { return field.slice(0, 1, -1).slice(1, 1, -1); }
/// A copy of a framed field that is zero on the walls.
inline Tensor without_ring(const Tensor& field) {
  return at::constant_pad_nd(within_ring(field), {1, 1, 1, 1}).contiguous();
}

/// Calls visit(p) with the index of each unknown in a framed field.
template <class Visit>
void for_unknowns(const BoxGrid& grid, Visit visit) {
  const int64_t rows = framed(grid, 0);
  const int64_t stride = framed(grid, 1);
  for (int64_t i = 1; i + 1 < rows; ++i) {
    for (int64_t p = i * stride + 1; p + 1 < (i + 1) * stride; ++p) visit(p);
  }
}

}  // namespace residua
