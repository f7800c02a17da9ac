#pragma once

#include <vector>

#include "equation/regions.hpp"
#include "equation/thin_layers.hpp"

namespace residua {

/// Where two interfaces across which a flux jumps meet at an angle, as at the corners of an
/// inclusion. The gradient is singular there, so each is resolved as a thin layer is.
std::vector<ThinLayer> corner_layers(const Problem& problem, const Regions& regions);

}  // namespace residua
