#pragma once
// Checks the results that have no attribute `checksums`. Only lib/io includes this.

#include "io/hdf5_reader.hpp"
#include "io/hdf5_support.hpp"

namespace residua {

/// Whether the datasets give the stored `result_hash`. That depends on the order of writing, which
/// is not known for libraries, their true solutions or trajectories, which pass. `file` is the
/// reader's.
bool matches_result_hash(const Hdf5Reader& reader, const HighFive::File& file);

}  // namespace residua
