#pragma once
// A network's outputs start near 1, and losses are compared with one another. So where a problem's
// units make a field or a residual very large or very small, training works with it over its size.

#include "equation/problem.hpp"

namespace residua {

/// Sets the problem's `output_sizes` and its families' `size` from [sizes]. With `estimates`, or if
/// `sizes.auto` says so, those that are not given come from the problem itself. An estimate within
/// a factor of 50 of 1 is taken as 1, and a size of 1 is left out of the resolved settings.
void read_sizes(Problem& problem, const Settings& root, bool estimates);

}  // namespace residua
