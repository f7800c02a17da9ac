#pragma once
// Which conventions hold, and which numbers differ from their defaults. A hypothesis gives way to a
// less simple one only if that fits better by a margin, and does so throughout the examples.

#include "jobs/calibration/calibrate.hpp"
#include "jobs/calibration/least_squares.hpp"

namespace residua::fitting {

/// The most that a change may leave of the squared misfit.
inline constexpr double convention_margin = 0.95;
inline constexpr double refinement_margin = 0.8;
inline constexpr double default_margin = 0.75;
/// What a user has stated is overruled only if that halves the misfit.
inline constexpr double given_margin = 0.25;

/// Whether the squared misfit falls by the margin, and the examples' own misfits by over two
/// standard errors.
bool is_clearly_better(const Residuals& after, const Residuals& before, double margin);

struct Selection {
  Candidate best{};
  /// The last comparison of conventions, and of grids.
  std::vector<ConventionTrial> trials{};
};

/// Changes conventions, numbers and the grid in turn, until none gains. `start` has been fitted.
Selection select(const ExampleFit& fit, Candidate start, const Progress& progress);

}  // namespace residua::fitting
