#pragma once

#include <string>
#include <vector>

#include "jobs/calibration/examples.hpp"
#include "jobs/import/import_request.hpp"

namespace residua {

struct ImportedExamples {
  SolvedExamples examples{};
  /// The input file's cases that they are.
  CaseRange cases{};
  std::vector<std::string> notes{};
};

/// Solved examples from files that are read as for a library, whose one model is the truth. Without
/// `cases` they are the first ten. Throws InputError.
ImportedExamples import_examples(ImportRequest request);

}  // namespace residua
