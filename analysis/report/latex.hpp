#pragma once

#include <string>

#include "analysis/report/table.hpp"

namespace residua {

/// A `table` environment, which needs the packages booktabs and graphicx. It shrinks to the line's
/// width. Nothing in a text acts as a command.
std::string to_latex(const Table& table);

}  // namespace residua
