#pragma once

#include <string>
#include <vector>

#include "core/progress.hpp"
#include "jobs/import/import_request.hpp"
#include "jobs/import/library_review.hpp"
#include "jobs/ranking/library_arrays.hpp"

namespace residua {

struct ImportOutcome {
  /// The input file's cases that the library holds.
  CaseRange cases{};
  std::vector<std::string> notes{};
  LibraryReview review{};
};

/// Writes a library, and any truth beside it. Neither appears unless `residua rank` would accept
/// the library. Throws InputError.
ImportOutcome import_library(const ImportRequest& asked, const Progress& progress);

struct ImportedArrays {
  LibraryArrays arrays{};
  std::vector<std::string> notes{};
};

/// The same library in memory, for `library_of`. It shares the memory of the request's tensors,
/// unless their units or grids change. Throws InputError.
ImportedArrays import_arrays(const ImportRequest& request);

}  // namespace residua
