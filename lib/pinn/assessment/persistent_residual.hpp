#pragma once

#include <string>

#include "pinn/assessment/error_equation.hpp"

namespace residua {

/// The part of a residual that the error equation leaves, and that keeps one sign over a region,
/// or is large throughout. No nearby function removes it: so it is where there is no solution, or
/// at a false one.
struct PersistentResidual {
  /// About the least change of the outputs that could remove it.
  double size = 0;
  std::string family{};  ///< The one in which that is largest.
};

/// From the residual's means over cells, which halve from the whole domain down.
/// `amplification` is that of the weakest mode, where that is known.
PersistentResidual persistent_residual(const ErrorEquation& equation, double amplification);

/// The share of some unseen rows' squares that their means over a few large cells account for.
/// Shape: [unseen rows].
double smooth_share(const ErrorEquation& equation, const Tensor& rows);

}  // namespace residua
