#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

/// A line for each table that the families name: what was read, and over what.
std::vector<std::string> table_notes(const Problem& problem);

/// Throws InputError, placed in `tables`, if a family or [exact] needs a table's value where it has
/// no data. A branch that is not taken needs none.
void require_covering_tables(const Problem& problem, const Settings& tables);

}  // namespace residua
