#pragma once

#include <array>
#include <optional>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// U(w)_t + sum_a F_a(w)_a + S(w) = 0 for the fields w, where each part may also name the
/// coordinates. The form in which the equations are written decides the speed of a shock. For one
/// field, a(u) u_x counts as the derivative of the integral of a.
struct ConservationLaw {
  /// Throws NotCovered for any other problem, for a linear one, and unless each side condition
  /// gives a field's value or says that its slope is zero. The problem's last `known` fields are
  /// no unknowns, and any part may name them.
  explicit ConservationLaw(const Problem& problem, int known = 0);

  std::vector<Expression> conserved;
  std::vector<std::vector<Expression>> fluxes;  ///< By axis of space, and then by equation.
  std::vector<Expression> sources;
  std::vector<Expression> initial;
  /// By axis of space, by side and by field: the value that a side gives, if any.
  std::vector<std::array<std::vector<std::optional<Expression>>, 2>> given;

  /// (dU/dw)^-1 b.
  std::vector<Expression> solve_for_fields(const std::vector<Expression>& b) const;
  /// A bound on the speeds of waves along an axis of space, which is exact for one or two fields.
  Expression wave_speed(std::size_t axis) const;
  /// Whether it is a single law with a quadratic flux, or a system, which is taken for convex.
  bool is_convex() const;

 private:
  std::vector<Derivative> unknowns_in(const Expression& part) const;
  bool is_nonlinear(const Expression& part) const;
  bool names_only_values(const Expression& part) const;
  /// The integral of a along u, by Gauss's rule. a may be singular outside the range of u.
  Expression antiderivative(const Problem& problem, const Expression& a, const Derivative& u) const;
  Expression initial_value_of(const Problem& problem, int field) const;
  void add_equation(const Problem& problem, const Family& equation);
  void add_condition(const Problem& problem, const Family& condition);

  int count_;  // Of the unknown fields.
};

}  // namespace residua
