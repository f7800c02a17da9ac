#pragma once

#include <vector>

#include "pinn/assessment/error_equation.hpp"

namespace residua {

/// The noise in observations, as their misfit shows it: independent, and of one size in a family.
struct ObservationNoise {
  /// The standard deviation of each of the error equation's rows. Shape: [m].
  Tensor deviations{};
  /// Solutions of the error equation for a few draws of that noise. Shapes: [P] each.
  std::vector<Tensor> responses{};
};

/// A family with no more observations than the fit can follow shows no noise. Without observations
/// there are no responses.
ObservationNoise observation_noise(const ErrorEquation& equation, const RandomStream& random);

}  // namespace residua
