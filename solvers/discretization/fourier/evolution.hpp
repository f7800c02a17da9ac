#pragma once

#include <vector>

#include "equation/problem.hpp"
#include "equation/program.hpp"
#include "solvers/discretization/system.hpp"

namespace residua {

/// A constant times a derivative.
struct LinearTerm {
  double coefficient = 0;
  Derivative derivative{};
};

/// One unknown w of a first-order system, with w_t = sum(linear) + rest and w = start at t_min.
struct Component {
  Derivative unknown;  ///< A field, or one of its lower time derivatives.
  std::vector<LinearTerm> linear;
  Program rest;
  Program start;   ///< Names no derivatives.
  Program slopes;  ///< The partial derivative of `rest` for each derivative that it names.
};

/// An initial-value problem as a first-order system in time. It says nothing of the sides in space.
struct Evolution {
  std::vector<Component> components;

  /// The component of which `derivative` is a derivative in space, or -1.
  int component_of(const Derivative& derivative) const;
};

/// The f for which one equation reads `highest` = f, once `highest` is set to zero within f.
/// `orders` gives each field's highest order in time. Throws NotCovered if none does.
Expression solve_for(const Problem& problem, const Derivative& highest,
                     const std::vector<int>& orders);

/// The value that [initial] gives to a field or a time derivative, once `unknown` is set to zero
/// within it. Throws NotCovered if it gives none.
Expression initial_value(const Problem& problem, const Derivative& unknown);

/// Solves each equation for one field's highest time derivative, and splits off the terms that are
/// linear with constant coefficients. Throws NotCovered if that cannot be done, or if the initial
/// families do not give each component explicitly, or if a flux jumps. The equations may read
/// `columns` further coordinates.
Evolution as_evolution(const Problem& problem, int64_t columns = 0);

}  // namespace residua
