#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/ranking/library.hpp"

namespace residua {

/// What looks wrong in a library's numbers, though it can be ranked.
struct LibraryReview {
  /// The cases with NaN or an infinity, by dataset.
  std::map<std::string, std::vector<int64_t>> non_finite{};
  /// The models whose frame 0, in most cases, is further from `initial` than half their first step.
  std::vector<std::string> start_elsewhere{};
  /// The models whose first step, in most cases, is under a hundredth of their second.
  std::vector<std::string> start_twice{};
};

/// Reads every case, or only the first `most_cases`.
LibraryReview review_library(const Library& library, int64_t most_cases = INT64_MAX);

/// One line for each finding.
std::vector<std::string> warnings_of(const LibraryReview& review);

/// "case 3", or "cases 0, 4, 7", cut short after a dozen with the number left out.
std::string describe_cases(const std::vector<int64_t>& cases);

}  // namespace residua
