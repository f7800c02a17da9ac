#pragma once
// How damage to a result is found. Only lib/io and lib/study include this.

#include <optional>
#include <string>

#include "io/hdf5_reader.hpp"
#include "io/hdf5_support.hpp"

namespace residua {

/// Whether results of this kind are inputs that users may edit: libraries and true solutions. They
/// can be far larger than the part that is read, so HDF5 checks each chunk as it reads it.
bool is_editable_kind(const std::string& kind);

/// Adds the attribute `checksums`, which covers all that the file holds, but for the values under
/// `timing/`.
void store_checksums(HighFive::File& file);

/// A part of a result that is not as it was written, if any: "dataset /state/parameters". A file
/// that has been found whole is not read again until it changes. `file` is the reader's.
std::optional<std::string> altered_part(const Hdf5Reader& reader, const HighFive::File& file);

/// A part that was added to a result after it was written, if any: "attribute `note`".
std::optional<std::string> added_part(const Hdf5Reader& reader, const HighFive::File& file);

/// Throws InputError if the file is a result, of a kind that is not editable, with an altered part.
void require_intact(const Hdf5Reader& reader, const HighFive::File& file);

}  // namespace residua
