#pragma once
// Grids that are coarser or finer than the task grid by powers of two, and what data they can hold.

#include "solvers/discretization/grid.hpp"

namespace residua {

/// The task grid at a level.
BoxGrid grid_at(const BoxGrid& task, int level);

/// The levels of a grid: the coarsest with at least `fewest` cells along each axis, but at most 0,
/// and the finest with at most `most` points in all and 64 times the task grid's, but at least 0.
std::pair<int, int> levels_of(const BoxGrid& task, int64_t fewest, int64_t most);

/// The finest level that is worth its cost beside a shock, where each costs four or eight times the
/// last and decides little more.
int finest_beside_shocks(const BoxGrid& task);

/// How many times a grid may be halved while cubics through its points still give these values to
/// a hundredth of their range. Shape: [grid, ...].
int halvings_allowed(const Tensor& values, const BoxGrid& grid);

/// A stand-in for what samples get wrong of a field that their grid does not resolve: its shortest
/// waves, folded to long ones as aliasing folds them. At a jump, that is a move by a quarter of a
/// cell. Shapes: [grid, ...] -> the same.
Tensor aliasing_of(const Tensor& values, const BoxGrid& grid);

}  // namespace residua
