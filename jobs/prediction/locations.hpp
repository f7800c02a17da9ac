#pragma once
// Where a solution is evaluated. Coordinates are in the order of the problem's axes.

#include <vector>

#include "io/array_blocks.hpp"
#include "jobs/prediction/continuous_solution.hpp"
#include "jobs/prediction/quantities.hpp"

namespace residua {

struct Locations {
  GridSolution points{};
  /// If defined, the points are a mesh's nodes, once for each frame, and these are its simplices.
  /// Shape: [cells, nodes of one], as in a Mesh.
  Tensor cells{};
  int cell_dimension = 0;
};

/// So many values from one end of an axis to the other, even on its own scale. Shape: [count].
Tensor values_along(const Axis& axis, int64_t count);

/// The grid with `counts` points along each axis that is not held: one count for all, one for each,
/// or none for those of `reference.grid`. Throws InputError.
GridSolution own_grid(const ContinuousSolution& solution, const std::vector<int64_t>& counts,
                      const Slices& slices);

/// Whether `mesh_locations` can take the place of this grid: it spans a shape.
bool spans_a_shape(const Problem& problem, const Slices& slices);

/// In place of a grid's points in space, the nodes of a mesh of the problem's shape that is about
/// as fine. Throws InputError.
Locations mesh_locations(const Problem& problem, const GridSolution& grid);
/// The nodes of such a mesh, or of one of a box, that lie on some sides.
Locations side_locations(const Problem& problem, const GridSolution& grid,
                         const std::vector<Side>& sides, const Slices& slices);

/// The points of a user's file, which need not have the held axes. Throws InputError.
GridSolution read_locations_with(const Path& path, const Problem& problem, const Slices& slices);

/// Points that lack the held axes, with each of their values. Throws InputError.
GridSolution with_slices(const GridSolution& others, const std::vector<Axis>& axes,
                         const Slices& slices);

/// Those coordinates and fields that lie in a block of its `shape()`.
GridSolution block_of(const GridSolution& solution, const ArrayBlock& block);

/// A grid at some entries along one axis.
GridSolution at_entries(GridSolution grid, std::size_t axis, const Tensor& entries);

/// A grid with each coordinate once, and rising.
GridSolution in_rising_order(GridSolution grid);

/// Sorted. Shapes: [n] -> [any].
Tensor distinct_values(const Tensor& values);

}  // namespace residua
