#pragma once
// The files of [[data]]. A run's settings hold each one's checksum, by which it counts in the run's
// identity, and its path as written, which does not count.

#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "io/files.hpp"

namespace residua {

/// An ObservationReader for tables and HDF5 files. It records the file's checksum as the entry's
/// `sha256`.
ObservedColumns read_data_file(const Settings& entry, const Problem& problem,
                               const IsObservable& is_observable);

/// Each entry's file, in settings that `read_problem` has accepted.
std::vector<Path> data_paths(const Settings& root);

/// Each entry's checksum, in resolved settings.
std::vector<std::string> data_checksums(const Value& settings);

Value without_data_paths(Value settings);

}  // namespace residua
