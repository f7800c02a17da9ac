#pragma once

#include <functional>
#include <vector>

#include "solvers/discretization/grid.hpp"
#include "solvers/discretization/volumes/compiled_law.hpp"

namespace residua {

/// A derivative of a law's known field on a grid of centres. Shape: that grid's.
using KnownField = std::function<Tensor(const Derivative& derivative, const BoxGrid& centres)>;

/// What a law gives on a grid of cells, as means over several points in each. So a jump lies where
/// it is given, and not on the nearest face.
struct CellData {
  CellData(const CompiledLaw& law, const Parameters& parameters, const BoxGrid& cells,
           const KnownField& known);

  Tensor initial;               ///< Shape: [fields, grid].
  std::vector<Tensor> columns;  ///< Shapes: the grid's.
  /// Along each axis, the rise of the bed across each face, which is zero on a wall. Shapes: the
  /// grid's, with one more along that axis.
  std::vector<Tensor> bed_steps;
};

}  // namespace residua
