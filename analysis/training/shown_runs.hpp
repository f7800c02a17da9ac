#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/results/observations.hpp"

namespace residua {

/// Runs whose errors one figure shows side by side.
struct ShownRuns {
  Path reference{};
  /// What they have in common: "burgers, seed 0".
  std::string title{};
  /// Each with what tells it from the others. At least one is done.
  std::vector<std::pair<std::string, const Observation*>> runs{};
};

/// The runs of a training study's first seed, by their reference. A figure holds at most 24 runs,
/// and a study has at most 12 figures; the titles count what that leaves out.
std::vector<ShownRuns> runs_to_show(const StudyResults& study);

}  // namespace residua
