#pragma once

#include "solvers/tangent/steady/equation.hpp"

namespace residua {

/// The equation on a grid with `factor` times the intervals.
///
/// The forcing is interpolated by cubics from the unknowns alone. So is the logarithm of the
/// diffusion, from all its entries, under arithmetic face averages. Under harmonic ones the medium
/// is constant around each entry, and its jumps stay where they are.
SteadyEquation refine_equation(const SteadyEquation& equation, int64_t factor);

/// A stored field at the points of another grid on the same domain, by cubics through the nearest
/// four entries of each axis.
Tensor interpolate_field(const Tensor& field, const SteadyGrid& from, const SteadyGrid& to);

/// As `interpolate_field`, but by the bicubic spline with not-a-knot ends.
Tensor spline_field(const Tensor& field, const SteadyGrid& from, const SteadyGrid& to);

/// The equation on any other grid of its domain. As in `refine_equation`, the forcing and the
/// logarithm of the diffusion are interpolated, but by splines, so the medium should be smooth.
SteadyEquation spline_equation(const SteadyEquation& equation, const SteadyGrid& to);

}  // namespace residua
