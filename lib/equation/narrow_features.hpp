#pragma once
// Where a problem's data vary on a far smaller scale than its domain: narrow sources, brief pulses,
// steep coefficients and thin layers. Cells are halved until the data's bounds over them are close,
// so no feature is stepped over, and the work is limited to a fraction of a second.

#include <vector>

#include "equation/bounds.hpp"

namespace residua {

/// A feature is narrow if its length along an axis is less than this share of that axis.
inline constexpr double narrow_share = 1.0 / 30;

struct NarrowFeature {
  /// Outside it, the function has settled to a millionth of its range, unless its tails are long.
  CoordinateBox box{};
  /// By axis: the function's range over its largest slope, or the width of a piece between
  /// branches. Infinite where the feature is not narrow.
  std::vector<double> lengths{};
  /// Those in which it is steep. They fill little of the box, if the feature is curved or moves.
  std::vector<CoordinateBox> cells{};
  /// The part of the data that has the feature, such as an exponential. Of a piece between
  /// branches, which is not steep but ends in jumps or kinks, this is zero.
  Expression function{};
  double range = 0;  ///< Of that function, as far as it was seen.
};

/// Those of each function of the coordinates that an expression or its fluxes hold, each measured
/// by its own range, and the pieces between branches that are thin. Poles, waves that fill the box,
/// and single jumps are no narrow features; `level_sets` gives the last.
std::vector<NarrowFeature> narrow_features(const Expression& expression,
                                           const Parameters& parameters, const CoordinateBox& box);
/// Those of a problem's equations, and of its initial and boundary families on their sides.
std::vector<NarrowFeature> narrow_features(const Problem& problem);

struct FineDetail {
  std::vector<NarrowFeature> features{};
  /// By axis: the shortest length of what fills much of the domain, as a wave or a train of pulses
  /// does, or infinity. A grid can alias that, where random points do not.
  std::vector<double> wave_lengths{};
};

FineDetail fine_detail(const Problem& problem);

/// Where along an axis a grid must resolve this length.
struct NarrowInterval {
  Bounds extent{};
  double length = 0;
  double centre = 0;  ///< Of its narrowest feature.
};

/// In order, with those that overlap joined.
std::vector<NarrowInterval> narrow_intervals(const std::vector<NarrowFeature>& features, int axis);

}  // namespace residua
