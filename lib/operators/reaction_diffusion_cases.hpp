#pragma once

#include "operators/generator.hpp"

namespace residua {

/// Cubic reaction-diffusion on the unit square, with a = exp(sigma Cos(3)) and f = B Sin(K), both
/// drawn on the task grid. All parameters are uniform.
///
///                 K    sigma         B           lambda      gamma
///     training    4    0.2 to 0.5    20 to 60    0.5 to 2    1 to 5
///     shifted     7    0.5 to 0.7    60 to 90    the same    5 to 10
///
/// A network sees log a, f, lambda, gamma, x and y on the models' coarser grid. Its output is
/// multiplied by 16 x (1 - x) y (1 - y).
std::unique_ptr<CaseGenerator> read_reaction_diffusion_cases(const Settings& grids);

}  // namespace residua
