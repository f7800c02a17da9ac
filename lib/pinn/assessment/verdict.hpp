#pragma once

#include <string>
#include <vector>

#include "pinn/assessment/assessment.hpp"

namespace residua {

/// A run has converged if its estimated error is below the first, and failed above the second.
inline constexpr double converged_below = 1e-3;
inline constexpr double failed_above = 0.1;

struct Verdict {
  /// "converged", "doubtful" or "failed".
  std::string name{};
  /// The causes of the last two, each with a second line that holds a remedy.
  std::vector<std::string> warnings{};
};

/// `ending` is why Gauss-Newton ended, or empty for any other method.
Verdict judge(const Problem& problem, const std::vector<TrainedWindow>& windows,
              const Assessment& assessment, const std::string& ending);

}  // namespace residua
