#pragma once

#include <array>
#include <string_view>

#include "core/tensor.hpp"

namespace residua {

/// Where the n stored entries of an axis lie between its two walls.
struct SteadyLayout {
  std::string_view name;
  std::string_view summary;
  /// The entries lie half a spacing from the walls, so that neither wall is stored.
  bool centred = false;
  bool stores_far_wall = false;
};

/// `nodes`, which is the default, `cell_centred` and `omit_far_boundary`.
extern const std::array<SteadyLayout, 3> steady_layouts;

/// A uniform grid on [0, Lx] x [0, Ly]. Axis 0 is x.
///
/// A *framed* field is a stored field with zeros added for the walls that it lacks. On every layout
/// its outermost ring then belongs to the walls, and all within the ring is unknown. It is
/// contiguous, so that the neighbours of entry p are p +- 1 and p +- `framed(1)`.
struct SteadyGrid {
  SteadyLayout layout;
  std::array<int64_t, 2> points;
  std::array<double, 2> lengths;

  /// The spacing is exactly the length over this.
  int64_t intervals(int axis) const { return points[axis] - (layout.stores_far_wall ? 1 : 0); }
  int64_t framed(int axis) const { return intervals(axis) + (layout.centred ? 2 : 1); }

  template <class Number = double>
  Number spacing(int axis) const {
    return Number(lengths[axis]) / Number(static_cast<double>(intervals(axis)));
  }
  /// hx hy.
  template <class Number = double>
  Number cell() const {
    return spacing<Number>(0) * spacing<Number>(1);
  }

  /// Of the stored entries. Shape: [points].
  Tensor coordinates(int axis) const;
  /// The trapezoid rule in units of the spacing: 1/2 on the ring and 1 within. Shape: [framed].
  Tensor shares(int axis) const;
  /// The same domain and layout with `factor` times the intervals.
  SteadyGrid refined(int64_t factor) const;

  /// A new tensor. Shapes: stored -> framed.
  Tensor frame(const Tensor& field) const;
  /// As `frame`, but a missing wall repeats the entry beside it.
  Tensor frame_coefficient(const Tensor& field) const;
  /// Shapes: framed -> stored.
  Tensor unframe(const Tensor& field) const;

  /// Calls visit(p) with the index of each unknown in a framed field.
  template <class Visit>
  void for_unknowns(Visit visit) const {
    const int64_t rows = framed(0);
    const int64_t stride = framed(1);
    for (int64_t i = 1; i + 1 < rows; ++i) {
      for (int64_t p = i * stride + 1; p + 1 < (i + 1) * stride; ++p) visit(p);
    }
  }
};

/// A view of a framed field's unknowns.
Tensor within_ring(const Tensor& framed);

/// A copy of a framed field that is zero on the walls.
Tensor without_ring(const Tensor& framed);

}  // namespace residua
