#pragma once

#include "solvers/reference/evolution.hpp"
#include "solvers/tangent/equation/box_grid.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {

/// A derivative of a periodic field, from its Fourier series. Shapes: the grid's.
Tensor fourier_derivative(const Problem& problem, const BoxGrid& grid, const Tensor& values,
                          const MultiIndex& orders);

/// Integrating-factor RK4 for an evolution on a periodic box, with frames of the shape [grid,
/// components] that lie `interval` apart. `columns`, [grid points, k], are further coordinates.
ExplicitScheme fourier_steps(const Problem& problem, Evolution evolution, const BoxGrid& grid,
                             const Tensor& columns, double interval);

}  // namespace residua
