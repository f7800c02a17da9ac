#pragma once
// Nonlinear laws of first order can form shocks, and then have many weak solutions. The physical
// one, which keeps the entropy condition, is the limit of those with a little viscosity.

#include "equation/probe.hpp"

namespace residua {

/// Its coefficient is speed x length, and it spreads a strong shock over a few lengths.
struct Viscosity {
  double speed = 0;
  double length = 0;  ///< 0 for none.
};

/// Whether the equations are of first order in time and space, and their waves' speeds depend on
/// the fields.
bool can_form_shocks(const Problem& problem);

/// Whether each equation is a sum of derivatives of functions of the fields, but for terms without
/// derivatives. If not, the equations do not say how a shock moves.
bool is_conservative(const Problem& problem);

/// Whether an initial state jumps, within the domain or where a periodic axis closes.
bool starts_with_a_jump(const Problem& problem);

/// The initial state, with 0 for what it does not give.
FieldValues initial_fields(const Problem& problem);

/// Enough to spread shocks over a small share of the way that the fastest wave of these fields
/// travels. Shape: [n, axes].
Viscosity viscosity_for(const Problem& problem, const FieldValues& fields, const Tensor& points);

/// With each equation's U_t joined by -viscosity U_xx, and the initial state's jumps spread.
Problem with_viscosity(Problem problem, const Viscosity& viscosity);

}  // namespace residua
