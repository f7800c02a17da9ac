#pragma once

#include "solvers/tangent/periodic/physics.hpp"

namespace residua {

/// The equations of a built-in physics, as a problem file would state them. Its inputs that are
/// numbers are parameters.
struct PeriodicEquations {
  std::vector<std::string> fields{};
  /// How many of the first fields a frame holds.
  int stored = 1;
  /// The residuals, given the input `forcing`, or zero where a case has none.
  std::vector<Expression> (*residuals)(const Expression& forcing) = nullptr;
};

PeriodicPhysics periodic_preset(const PeriodicEquations& equations, const Timeline& time,
                                const BoxGrid& models, const BoxGrid& task);

}  // namespace residua
