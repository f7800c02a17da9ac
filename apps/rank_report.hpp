#pragma once

#include <string>
#include <vector>

#include "io/hdf5_reader.hpp"
#include "jobs/import/library_review.hpp"

namespace residua {

/// What `residua rank` tells of the ranking that it wrote, for people and for programs.
struct RankReport {
  std::string text{};
  Value json = Value::Table{};
  /// Each is one line for stderr.
  std::vector<std::string> warnings{};
  /// The cases that failed, each with its number and reason.
  std::vector<std::string> failures{};
  int64_t failed = 0;
};

/// It has a section for each group that the ranking holds.
RankReport report_on_ranking(const Hdf5Reader& ranking);

}  // namespace residua
