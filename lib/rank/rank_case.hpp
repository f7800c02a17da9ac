#pragma once
// The ranking of one case, with all that may be asked for beside its scores.

#include <optional>
#include <string>
#include <vector>

#include "core/value.hpp"
#include "rank/case_outcome.hpp"
#include "rank/shared_response.hpp"

namespace residua {

struct CertifyOptions {
  /// The regret that a tolerant winner may have.
  double tolerance = 1e-6;
  /// How far the truth that matters may lie from the same-grid solution, within span{y_i - y_1}.
  double discrepancy = 0;
  /// Also bound from the other anchors' proxies, and from the refined one, and intersect.
  bool intersects = false;
};

/// The anchor, and what a ranking holds beyond its scores. Only the anchor changes those.
struct RankOptions {
  Anchor anchor = anchors.front();
  bool refines = false;
  bool adds_baselines = false;
  bool adds_objectives = false;
  /// Only for a physics that has a certifier.
  std::optional<CertifyOptions> certify{};
};

/// The options as resolved settings.
Value settings_of(const RankOptions& options);

/// What all cases of a library have in common. With the options it fixes the rows of an outcome.
struct RankingLayout {
  /// How much is known of the true solutions, in the cases that have one.
  enum class Truth { none, task, state };

  int64_t models = 0;
  std::vector<int64_t> task_shape{};
  /// How many of a frame's first axes are space.
  int64_t space_axes = 0;
  /// The keys of `Physics::estimates`.
  std::vector<std::string> estimate_names{};
  /// One for each model, or none.
  std::vector<double> validation_losses{};
  Truth truth = Truth::none;
};

/// One case's true solution, on the task grid. Either tensor is undefined where it is not known.
struct KnownSolution {
  Tensor task{};
  Tensor state{};
};

/// The outcome of a case for which nothing could be computed. It has every row that any case has,
/// and the models that are not `usable` are set aside in it.
CaseOutcome blank_outcome(const RankingLayout& layout, const RankOptions& options,
                          const std::vector<int64_t>& usable);

/// Ranks the models `usable` by their `states`. The truth adds measures of accuracy, and changes no
/// score. If the shared solve fails, the outcome says why, and holds what does not need that solve.
/// Shape: [usable, state].
CaseOutcome rank_case(const Physics& physics, const Tensor& states,
                      const std::vector<int64_t>& usable, const RankingLayout& layout,
                      const RankOptions& options, const KnownSolution& truth = {});

}  // namespace residua
