#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jobs/ranking/library.hpp"

namespace residua {

/// A library in an HDF5 file.
class LibraryFile : public Library {
 public:
  /// It checks any coordinates too. Throws InputError.
  explicit LibraryFile(const Path& path);

  /// The coordinate datasets that were found to agree with the declared grid.
  const std::vector<std::string>& checked_coordinates() const { return coordinates_; }

 private:
  explicit LibraryFile(const std::shared_ptr<const Hdf5Reader>& file);

  std::vector<std::string> coordinates_;
};

}  // namespace residua
