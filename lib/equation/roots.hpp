#pragma once

#include "equation/problem.hpp"

namespace residua {

/// With each positive, fractional power of the fields taken as zero where its base is negative. A
/// solution may touch zero, and a network near it then crosses over, where it must still be led
/// back.
Problem with_clamped_roots(Problem problem);

}  // namespace residua
