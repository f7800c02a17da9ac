#pragma once
// An expression as a linear combination, for schemes that treat each kind of term in its own way.

#include <vector>

#include "equation/expression.hpp"

namespace residua {

struct ScaledTerm {
  Expression coefficient{};  ///< Names neither fields nor coordinates.
  Expression part{};         ///< One, or else no sum, and free of such factors.
};

/// The terms whose sum it is, with constant factors multiplied into sums: nu (u_xx + u_yy) has two.
std::vector<ScaledTerm> scaled_terms(const Expression& expression);

/// Whether two expressions are written alike, up to the order of terms and factors.
bool is_same(const Expression& a, const Expression& b);

/// Every coordinate that it names, those beyond a domain's axes too, in order.
std::vector<int> coordinates_named(const Expression& expression);

}  // namespace residua
