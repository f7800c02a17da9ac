#pragma once

#include <optional>
#include <vector>

#include "solvers/discretization/differences/unknowns.hpp"

namespace residua::differences {

/// The nodes at a distance of `depth` cells from a side.
struct Layer {
  Side side{};
  int depth = 0;
  /// If this counts one of the axis's `cuts`, the side is that of the piece which ends there, or
  /// starts there.
  std::optional<int> cut{};
};

/// A condition on one side, and the rows in which it stands in for a field's equation.
struct SideCondition {
  Expression residual{};
  Side side{};
  int field = 0;
  Layer rows{};  ///< Beside the other side only in a steady problem on one axis.
};

/// Finds rows for the conditions on the two sides of an axis. An equation of order n along it gives
/// up n / 2 layers on each side, and for odd n one more where a condition is left over.
///
/// `columns` are a Scheme's. Throws NotCovered if conditions are missing, surplus or on the wrong
/// side.
std::vector<SideCondition> place_conditions(const Problem& problem, const Unknowns& unknowns,
                                            int axis, const Tensor& columns = {});

}  // namespace residua::differences
