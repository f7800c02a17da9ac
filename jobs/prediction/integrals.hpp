#pragma once

#include "core/progress.hpp"
#include "jobs/prediction/continuous_solution.hpp"
#include "jobs/prediction/quantities.hpp"

namespace residua {

/// An integral's values on a grid of the axes that it is not taken along, which may be none.
struct IntegralValues {
  std::vector<NamedTensor> coordinates{};
  // Each has one entry for each point of that grid, the last axis varying fastest.
  std::vector<double> values{};
  /// Estimates of the quadrature's error. They say nothing of the solution's own.
  std::vector<double> errors{};
  /// Whether they are all below a ten-thousandth of the largest integral of the absolute value.
  bool has_converged = true;
};

/// Integrates along the axes in space, or along time if there are none, but not along those in
/// `slices`. Times and parameters that it does not hold take a few even values. Throws InputError,
/// also if the integrand is not finite.
IntegralValues integrate(const ContinuousSolution& solution, const Integral& integral,
                         const Slices& slices = {}, const Progress& progress = ignore_progress);

/// Whether a problem's integrals are taken along this axis, unless it is held.
bool is_integrated_along(const Problem& problem, std::size_t axis);

}  // namespace residua
