#pragma once
// The pieces of a boundary that lack conditions, on a shape or where conditions hold in part.

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// Sentences as of `omissions`, about the boundary of the problem's geometry, or else about those
/// faces that a family covers in part. The problem is `with_stated_conditions`.
std::vector<std::string> uncovered_pieces(const Problem& stated);

}  // namespace residua
