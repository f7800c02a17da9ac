#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua::differences {

/// What each node of a mesh holds, and which equation determines it.
struct Unknowns {
  bool marches = false;
  std::vector<int> space{};  ///< The problem's axes that the mesh spans.
  /// Field by field: its value, then its time derivatives below the highest.
  std::vector<Derivative> components{};
  std::vector<int> time_orders{};       ///< Per field. Zero in a steady problem.
  std::vector<Expression> equations{};  ///< Per field: the one that is solved for it.

  int time_order(const Derivative& derivative) const { return marches ? derivative.orders[0] : 0; }
  /// Whether it is a component, or one's derivative in space.
  bool is_state(const Derivative& derivative) const;
  /// Whether it is a field's highest time derivative, or that one's derivative in space.
  bool is_rate(const Derivative& derivative) const;
  bool names_only_states(const Expression& expression) const;
  /// The component from which, or from whose rate, a derivative is taken.
  int component_of(const Derivative& derivative) const;
  /// The component whose row holds a field's equation.
  int last_component(int field) const;
};

/// Whether a problem starts from [initial] and has no other condition in time. Otherwise it counts
/// as steady, and t, if present, is one more axis of the mesh.
bool marches(const Problem& problem);

/// Pairs equations with fields. Throws NotCovered if they do not pair off.
Unknowns find_unknowns(const Problem& problem);

/// A field's derivative along one axis.
Derivative pure_derivative(int field, int axis, int order);

/// The derivatives that an expression names, less those whose coefficient the parameters make zero.
std::vector<Derivative> active_derivatives(const Expression& expression,
                                           const Parameters& parameters);

/// The highest order along an axis at which a field is among `derivatives`, or -1 if it is not.
int highest_order(const std::vector<Derivative>& derivatives, int field, int axis);

/// Each field's equation's share of the system's order along an axis, which is the number of
/// conditions that the system needs there.
std::vector<int> orders_along(const Problem& problem, const Unknowns& unknowns, int axis);

}  // namespace residua::differences
