#pragma once

#include <cmath>

#include "pinn/gauss_newton/window_network.hpp"

namespace residua {

/// A window between two visits. Its tensors are on the CPU.
struct FittedWindow : TrainedWindow {
  double damping = 1e-3;
  /// `WindowFit::Report::residual` at the end of its last visit.
  double residual = INFINITY;
  /// Of `pattern_growth_rate` over its length.
  double e_foldings = 0;
  double work = 0;  ///< Of all its steps.
  /// Of its points, as `Collocation::densities` gives them. Empty while they are uniform.
  Tensor densities = at::empty({0}, at::kDouble);
  /// By family, what the weights of observations are multiplied by. Empty while that is 1.
  Tensor data_shares = at::empty({0}, at::kDouble);

  /// What is added to its equations, once it has shocks.
  Viscosity viscosity{};

  /// Keeps all of the above.
  void replace_network(TrainedWindow other) {
    static_cast<TrainedWindow&>(*this) = std::move(other);
  }

  State state() const;
  static FittedWindow restored(const NetworkFamily& networks, const State& state);
};

}  // namespace residua
