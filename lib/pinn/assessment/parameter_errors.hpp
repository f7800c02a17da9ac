#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pinn/assessment/error_equation.hpp"
#include "pinn/assessment/observation_noise.hpp"

namespace residua {

/// How well the learned parameters, of which there are p, are known.
struct ParameterErrors {
  /// Infinite for one that the data cannot determine. Shape: [p].
  Tensor standard_errors = at::empty({0}, at::kDouble);
  /// Shape: [p, p].
  Tensor correlations = at::empty({0, 0}, at::kDouble);
  /// The names of those.
  std::vector<std::string> undetermined{};
  /// The one combination of them that is determined, as "k/c = 0.5 +- 0.003", if there is one.
  std::optional<std::string> combination{};
};

/// The fit's linear response to the noise, through the Gauss-Newton matrix, and its distance from
/// the error equation's own best fit. `problem` is the one that the user wrote.
ParameterErrors parameter_errors(const Problem& problem, const ErrorEquation& equation,
                                 const ObservationNoise& noise);

}  // namespace residua
