#pragma once

#include <cmath>

#include "core/state.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// Takes the error of the fields, relative to their variation, for a multiple of the residual.
/// While the residual falls the fields change by about their earlier error, which gives that
/// multiple. It bounds nothing, and misses an error that training does not move.
class ErrorEstimate {
 public:
  double error_per_residual() const { return error_per_residual_; }

  /// With the windows as they now stand, at this residual.
  void update(const Problem& problem, const std::vector<TrainedWindow>& windows, double residual);

  State state() const;
  void restore(const State& state);

 private:
  double error_per_residual_ = 1;
  /// The fields at fixed points, [fields, n], when the residual was this.
  Tensor earlier_fields_ = at::empty({0}, at::kDouble);
  double earlier_residual_ = INFINITY;
};

}  // namespace residua
