#pragma once

#include <vector>

#include "solvers/discretization/grid.hpp"

namespace residua {

/// A stretch of an axis on which a problem's data vary over a short length.
struct NarrowStretch {
  double from = 0;
  double to = 0;
  double length = 0;
};

/// Where a problem's sources, coefficients and initial and boundary values need a fine grid. Two
/// grids that both step over such a place would agree on a wrong solution.
class DataScales {
 public:
  explicit DataScales(const Problem& problem);

  /// Along one of the problem's axes, where they leave most of it smooth.
  const std::vector<NarrowStretch>& along(int axis) const { return stretches_[axis]; }

  /// Those, and any that are barely narrow, or span the axis as waves do.
  std::vector<NarrowStretch> all_along(int axis) const;

  /// Whether a grid over the problem's last axes has points in all that is narrow along them.
  bool are_seen_by(const BoxGrid& grid) const;

  /// Nodes along an axis, in pieces that end at the increasing `cuts`. Half of about `cells` cells
  /// crowd around what is narrow, and each piece has at least `least` of them.
  GridLine fitted_line(int axis, const std::vector<double>& cuts, int64_t cells,
                       int64_t least) const;

 private:
  /// The share of the cells that lies before x, but for a constant.
  double cumulated(int axis, double x) const;

  std::vector<Axis> axes_;
  std::vector<std::vector<NarrowStretch>> stretches_;
  std::vector<std::vector<NarrowStretch>> milder_;  ///< Those that no grid crowds around.
};

}  // namespace residua
