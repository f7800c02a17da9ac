#pragma once

#include <vector>

#include "core/bootstrap.hpp"
#include "core/tensor.hpp"

namespace residua {

/// With fewer cases than this, a bootstrap interval is too narrow to rely on.
inline constexpr int64_t enough_panel_cases = 20;

/// The best single model for a whole panel of inputs. Intervals resample its cases, and so describe
/// other panels drawn like it, not the error of the scores. One case gives none.
struct PanelChoice {
  int64_t cases = 0;  ///< Those that were ranked.
  /// The first two of the `standings`, or `no_winner`.
  int64_t best = 0;
  int64_t runner_up = 0;
  std::vector<Estimate> mean_scores{};  ///< One per model.
  /// The mean of S_runner_up - S_best, paired over the cases in which both have a score.
  Estimate lead{};
};

/// 10,000 replicates; or as few as 1,000 for a large table, where those would take longer than the
/// ranking. An end of an interval then varies by about 2% of its width.
enum class Resampling { full, affordable };

/// Shape: [C, N].
PanelChoice choose_for_panel(const Tensor& scores, Resampling resampling = Resampling::full);

}  // namespace residua
