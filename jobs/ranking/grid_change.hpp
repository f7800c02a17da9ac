#pragma once

#include <string>
#include <vector>

#include "core/value.hpp"
#include "solvers/discretization/transfer.hpp"

namespace residua {

/// Whether two frames, which begin with so many axes of space, can be one field at two resolutions.
/// Sizes that differ by little, or unevenly, point to a repeated end point or to swapped axes.
bool is_other_resolution(at::IntArrayRef frame, at::IntArrayRef other, int64_t space_axes);

/// The shape of whichever frame has fewer points.
std::vector<int64_t> coarser_of(at::IntArrayRef frame, at::IntArrayRef other);

/// Takes fields of one physics to another resolution. Where the new points are among the old, it
/// picks them, and cells that make up a larger one are averaged. Anything else is interpolated.
class GridChange {
 public:
  /// From a library's attributes, and the shapes of two frames. Throws InputError.
  GridChange(const Value& attributes, at::IntArrayRef from, at::IntArrayRef to);

  /// In the same type. Shapes: [..., from] -> [..., to].
  Tensor operator()(const Tensor& frames) const;
  /// With linear interpolation, which on the way to a coarser grid keeps a coefficient positive.
  /// Space begins at dimension `first`.
  Tensor linear(const Tensor& fields, int64_t first) const;

  /// "by subsampling".
  std::string description() const;

 private:
  enum class Method { subsampling, averaging, interpolation };
  struct Line {
    GridLine from;
    Tensor places;
    Method method;
  };

  Tensor moved(const Tensor& fields, int64_t first, int width) const;

  std::vector<Line> lines_;
  int64_t frame_axes_;
};

}  // namespace residua
