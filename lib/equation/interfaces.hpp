#pragma once
// Where an expression changes from one branch to another, as `where`, `abs`, `sign`, `min` and
// `max` make it do. Branches whose conditions name a field have no fixed place, and are left alone.

#include <utility>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// Functions of the coordinates and parameters, without branches of their own, off whose zeros an
/// expression and its fluxes keep to one branch. No two are multiples of one another. A condition
/// that is a product gives its factors, and `abs(x) < 1` gives x, x - 1 and x + 1, so not all that
/// is zero is a place where something jumps. A condition of over 64 pieces is kept whole.
std::vector<Expression> level_sets(const Expression& expression);
/// Those of all of a problem's equations.
std::vector<Expression> level_sets(const Problem& problem);

/// The expression, in its flux form, as it is where each of these level sets has its sign, 1 or -1,
/// and continued beyond. Branches that those signs do not decide remain.
Expression on_sides(const Expression& expression, const std::vector<Expression>& levels,
                    const std::vector<int>& signs);

/// Those of an expression's flux form, each followed by those within its flux.
std::vector<Divergence> divergences_in(const Expression& expression);
/// An expression, and then factor x flux for each of those. A point load shows only in the latter.
std::vector<Expression> with_flux_parts(const Expression& expression);

/// a - b for each branch on a < b in an expression, but not in its fluxes, whatever they name.
std::vector<Expression> branch_conditions(const Expression& expression);

/// The terms of a sum, each with its number apart, once numbers are multiplied into inner sums.
std::vector<std::pair<Expression, double>> linear_terms(const Expression& expression);

/// Whether two expressions are the same term by term, and so are their flux forms.
bool are_same(const Expression& a, const Expression& b);

/// With `x + distance` in place of an axis's coordinate x, and without its flux form.
Expression shifted_along(const Expression& expression, int axis, double distance);

/// Those of an expression and its fluxes that no formula gives.
std::vector<std::shared_ptr<const CoordinateFunction>> functions_named(
    const Expression& expression);

/// The axes whose coordinates an expression names, in order.
std::vector<int> axes_named(const Expression& expression);

}  // namespace residua
