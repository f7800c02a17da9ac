#pragma once
// A figure has room for two axes. The others are held, and one of them runs over a few frames.

#include <functional>

#include "io/solution_file.hpp"
#include "jobs/prediction/quantities.hpp"

namespace residua {

/// The given slices, and more until at most two axes are free. Parameters are held, and time too if
/// space has several axes. Unless one that is given has several values, the first of these takes
/// `frames` values. Those are coordinates of `known`, if it is not null and has points to spare.
/// Throws InputError if no axis is left, or the frames are too many.
Slices shown_slices(const std::vector<Axis>& axes, Slices given, const GridSolution* known,
                    int64_t frames);

/// Whether a grid has each value of these slices, but for rounding.
bool has_slices(const GridSolution& grid, const Slices& slices);

/// By axis, a grid's entries that are nearest to the slices, or at most `most` of a free axis, in
/// rising order.
std::vector<Tensor> sliced_entries(const GridSolution& grid, const Slices& slices, int64_t most);

/// A grid at those entries. Scattered points keep those that lie in the slices, along each axis on
/// which every slice has some.
GridSolution sliced(const GridSolution& solution, const Slices& slices, int64_t most);

/// Without the times after the end of the first axis. Throws InputError if none is left.
GridSolution within_axes(const GridSolution& solution, const std::vector<Axis>& axes);

}  // namespace residua
