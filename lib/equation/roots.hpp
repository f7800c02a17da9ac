#pragma once

#include "equation/expression.hpp"

namespace residua {

/// With each positive, fractional power of the fields taken as zero where its base is negative. A
/// solution may touch zero, and a network near it then crosses over, where it must still be led
/// back.
Expression with_clamped_roots(const Expression& expression, const Parameters& parameters);

}  // namespace residua
