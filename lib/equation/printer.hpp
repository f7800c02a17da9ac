#pragma once
// A problem's parts as text, in the problem's own names.

#include <string>

#include "equation/problem.hpp"

namespace residua {

/// As the parser would read it, with definitions and derivatives written out, and numbers to six
/// digits: "u_t + u*u_x - nu*u_xx".
std::string written(const Expression& expression, const Problem& problem);

/// The same, but the derivative of a flux with branches stays `diff(flux, x)`, since writing it out
/// would hide its jumps.
std::string written_with_fluxes(const Expression& expression, const Problem& problem);

/// As `written`, with every digit, so that it reads back as the same function.
std::string written_in_full(const Expression& expression, const Problem& problem);

/// "u_xx".
std::string written(const Derivative& derivative, const Problem& problem);

/// "x_min".
std::string written(const Side& side, const Problem& problem);

/// "t = 0.5, x = 1". Shape: [axes].
std::string written_point(const Tensor& point, const Problem& problem);

/// "c = 2, nu = 0.01".
std::string written(const Parameters& parameters);

}  // namespace residua
