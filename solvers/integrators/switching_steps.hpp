#pragma once

#include <functional>
#include <vector>

#include "solvers/discretization/plain_system.hpp"
#include "solvers/integrators/adaptive_steps.hpp"

namespace residua {

/// Makes the rows without a rate hold in w, to about a tolerance, and then gives w', with zero in
/// those rows. Returns false if that fails.
using ExplicitRate = std::function<bool(double t, Values w, double tolerance, Values rate)>;

struct SwitchingControl {
  /// The error allowed in a step over a quarter of the time, in the system's norm. A shorter step
  /// is allowed less.
  double tolerance = 0;
  /// Empty where all steps must be implicit.
  ExplicitRate rate{};
  /// How many explicit steps cost as much as an implicit one.
  double implicit_cost = 1;
  /// The work allowed, in explicit steps.
  double most_work = 1e6;
  std::vector<NarrowStretch> stretches{};
};

/// Advances w from `start` through the increasing `times`, and calls `observe` at each. Its rows
/// without a rate must hold at first.
///
/// The steps are of fourth order, with an estimate of third order to choose their length: those of
/// the classical Runge-Kutta method, or of `implicit_map`'s where stability would make them dearer.
///
/// Returns the least tolerance that those same steps would have met. Throws SolveFailure.
double step_through(PlainSystem& system, std::vector<double> w, double start,
                    const std::vector<double>& times, const SwitchingControl& control,
                    const std::function<void(ConstValues w)>& observe);

}  // namespace residua
