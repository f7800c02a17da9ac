#pragma once

#include <string>
#include <vector>

#include "core/progress.hpp"
#include "jobs/import/import_request.hpp"
#include "jobs/import/library_review.hpp"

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

}  // namespace residua
