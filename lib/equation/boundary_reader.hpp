#pragma once
// The part of `read_problem` that concerns where a [[boundary]] holds.

#include <vector>

#include "equation/scope.hpp"

namespace residua {

/// A condition with the `sides` and `where` of its table, and with their normals. On a plain box,
/// one that names the normal of several sides becomes a family for each, such as `walls_x_min`.
std::vector<Family> placed_families(const Settings& boundary, Family condition, Scope& scope,
                                    const Problem& problem);

/// Throws if an expression that holds on no side names the normal.
void refuse_normals(const Expression& expression, const Settings& table, const std::string& key);

}  // namespace residua
