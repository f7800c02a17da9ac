#pragma once

#include <memory>

#include "equation/tables/table.hpp"

namespace residua {

/// The table that is linear in each simplex of a triangulation, on two or three axes. Outside them
/// it takes the nearest point of their bounding box. Shapes: [n, axes] and [n], float64;
/// [simplices, axes + 1], int64.
std::shared_ptr<const Table> simplex_table(TableLabel label, const Tensor& points,
                                           const Tensor& values, const Tensor& simplices);

}  // namespace residua
