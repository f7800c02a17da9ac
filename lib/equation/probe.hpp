#pragma once
// Looking at a problem's expressions on the host, in float64, before any network exists.

#include <functional>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// A fixed sequence that fills the domain evenly, or, if `sides` are given, those sides in turn.
/// Shape: [count, axes].
Tensor probe_points(const std::vector<Axis>& axes, const std::vector<Side>& sides = {},
                    int64_t count = 1024);

/// A derivative's values at some points. Shapes: [n, axes] -> [n].
using FieldValues = std::function<Tensor(const Derivative& derivative, const Tensor& points)>;

/// Positive values of no particular function, which differ from one derivative to another.
Tensor arbitrary_fields(const Derivative& derivative, const Tensor& points);

/// Without `fields`, all of them are zero. NaN if a constant part is no finite number.
/// Shapes: [n, axes] -> [n].
Tensor values_at(const Expression& expression, const Parameters& parameters, const Tensor& points,
                 const FieldValues& fields = {});

/// Of the finite entries, with the others as zero.
double root_mean_square(const Tensor& values);

/// The largest magnitude but for a tenth of the points, which leaves out poles.
double typical(const Tensor& values);

/// What a derivative multiplies a wave's size by, given its wavenumber along each axis.
double raised(const std::vector<double>& wavenumbers, const MultiIndex& orders);

/// Whether an expression is linear in the fields and their derivatives.
bool is_linear(const Expression& expression);

/// a / b, where 0 / 0 is 0.
inline double share_of(double a, double b) { return a == 0 ? 0 : a / b; }

/// How much an expression differs between the two ends of an axis, as a share of its size in the
/// domain.
double gap_between_ends(const Expression& expression, const Problem& problem, int axis,
                        const FieldValues& fields = {});

}  // namespace residua
