#pragma once
// The observations of [[data]], in files or in memory. A run's settings hold each entry's checksum,
// by which it counts in the run's identity, and its path as written, which does not count.

#include <map>
#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "io/files.hpp"
#include "io/solution_file.hpp"

namespace residua {

/// Tables that stand in for files, by the `file` of their [[data]] entry. Each has a column for
/// every axis and for what is observed, with NaN in its gaps. Shapes: [n].
using DataTables = std::map<std::string, std::vector<NamedTensor>>;

/// Reads an entry from `tables`, or else from its text or HDF5 file, and records its checksum as
/// the entry's `sha256`. The tables must outlive the reader.
ObservationReader data_reader(const DataTables& tables);

/// Each entry's file, or an empty path for one in `tables`, in settings that `read_problem` has
/// accepted.
std::vector<Path> data_paths(const Settings& root, const DataTables& tables);

/// Each entry's checksum, in resolved settings.
std::vector<std::string> data_checksums(const Value& settings);

Value without_data_paths(Value settings);

}  // namespace residua
