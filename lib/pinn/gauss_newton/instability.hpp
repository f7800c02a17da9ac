#pragma once

#include "pinn/trained_window.hpp"

namespace residua {

/// The rate at which the fastest wave grows, where an equation of first order in time diffuses
/// backwards at long waves and is held by a fourth derivative at short ones; otherwise 0. The
/// coefficients are frozen at their means over a window.
///
/// Such waves grow from errors far too small to see, and a fit over many e-foldings finds it
/// cheaper to suppress them with a small residual than to follow them.
double pattern_growth_rate(const Problem& problem, const TrainedWindow& window);

}  // namespace residua
