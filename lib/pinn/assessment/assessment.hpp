#pragma once

#include <string>
#include <vector>

#include "pinn/assessment/parameter_errors.hpp"
#include "pinn/assessment/persistent_residual.hpp"

namespace residua {

/// The share of training's work that estimating its error may take.
inline constexpr double assessment_share = 0.12;

/// What trained networks' residuals say of their error. Errors are those of the worst score, in the
/// L2 norm, relative to its variation.
struct Assessment {
  /// What more training could remove, and what the noise in observations causes.
  double training_error = INFINITY;
  double noise_error = 0;
  /// What the viscosity that captures shocks causes.
  double viscous_error = 0;
  /// From another start's fields, where their own estimates cannot account for that. Else zero.
  double disagreement = 0;
  /// What each score's error is relative to. Shape: [scores].
  Tensor scales{};
  /// Whether every score is zero, as far as can be told.
  bool is_zero = false;
  /// The largest of any window, relative to the fields: as `ErrorEquation::in_outputs`, and what
  /// persists of it.
  double residual = 0;
  PersistentResidual persistent{};
  /// Whether the fields can change, by more than a free constant, and leave every residual.
  bool has_null_mode = false;
  /// As `WeakestMode::amplification`, or 1 where no mode was sought.
  double amplification = 1;
  ParameterErrors parameters{};
  /// What finding all this took, counted as a Budget does.
  double work = 0;

  double error() const {
    return std::max(std::hypot(training_error, noise_error, viscous_error), disagreement);
  }
};

/// A window, and the problem over its times. In all but the first, the initial families are the
/// bare fields and derivatives that the window before hands on.
struct PosedWindow {
  Problem part;
  FittedWindow window;
};

/// Solves the error equation on each window in turn, from the state that the one before should have
/// left, in about so much `work`. `networks` may be null, unless the windows' are from that family.
/// It runs on the CPU, where the windows' parameters must be, in float64.
Assessment assess(const Problem& problem, const std::vector<PosedWindow>& windows,
                  const NetworkFamily* networks, double work, const RandomStream& random);

}  // namespace residua
