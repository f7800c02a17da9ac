#pragma once

#include <memory>

#include "equation/tables/spline.hpp"
#include "equation/tables/table.hpp"

namespace residua {

/// The table that a spline gives, on the axes of its label.
std::shared_ptr<const Table> grid_table(TableLabel label, Spline spline);

}  // namespace residua
