#pragma once

#include <vector>

#include "io/files.hpp"

namespace residua {

/// Writes what a figure of several runs' errors needs. All `runs` are finished training results of
/// the problem whose solution is the result `reference`; one that is an empty path is skipped.
///
/// The file holds one field, the first that is scored, on a thinned grid of at most two axes: the
/// coordinates, `reference`, and `errors/K` for run K. Of more axes it takes the last time that was
/// trained, and the middle of the rest. Its attributes are `field`, `axes` and `slice`, which says
/// where that is. Throws InputError.
void write_error_fields(const Path& reference, const std::vector<Path>& runs, const Path& out);

}  // namespace residua
