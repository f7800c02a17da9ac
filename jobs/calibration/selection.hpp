#pragma once
// Which conventions hold, and which numbers differ from their defaults. A hypothesis gives way to a
// less simple one only if that fits better by a margin, and does so throughout the examples.

#include "jobs/calibration/calibrate.hpp"
#include "jobs/calibration/least_squares.hpp"

namespace residua::fitting {

/// What a change must do to count as better.
struct Margin {
  /// The most that it may leave of the squared misfit.
  double share = 1;
  /// By how many standard errors the examples' own misfits must fall.
  double standard_errors = 1;
};

inline constexpr Margin convention_margin{0.95, 1};
inline constexpr Margin refinement_margin{0.8, 1};
/// A further number can always fit something.
inline constexpr Margin default_margin{0.75, 2};
/// What a user has stated is overruled only if that halves the misfit.
inline constexpr Margin given_margin{0.25, 2};

bool is_clearly_better(const Residuals& after, const Residuals& before, Margin margin);

struct Selection {
  Candidate best{};
  /// The last comparison of conventions, and of grids.
  std::vector<ConventionTrial> trials{};
};

/// Changes conventions, numbers and the grid in turn, until none gains. `start` has been fitted.
Selection select(const ExampleFit& fit, Candidate start, const Progress& progress);

}  // namespace residua::fitting
