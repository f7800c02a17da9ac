#pragma once
// The ranking of one case, with all that may be asked for beside its scores.

#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "rank/case_outcome.hpp"
#include "rank/shared_response.hpp"

namespace residua {

struct CertifyOptions {
  /// The regret that a tolerant winner may have. Without it, the paper's 1e-6 where an anchor is
  /// named, and otherwise each case's tie tolerance.
  std::optional<double> tolerance{};
  /// How far the truth that matters may lie from the same-grid solution, within span{y_i - y_1}.
  double discrepancy = 0;
  /// Also bound from the other anchors' proxies, and from the refined one, and intersect.
  bool intersects = false;
};

/// The anchor, and what a ranking holds beyond its scores. Only the anchor changes those.
struct RankOptions {
  /// With one, the ranking is the paper's one step from it. Without, see `OrderSettler`.
  std::optional<Anchor> anchor{};
  bool refines = false;
  /// The raw residual in every case, as an anchor, a truth or `adds_baselines` give it too.
  /// Otherwise a large library has it in a sample of its cases, since it costs more than ranking.
  bool adds_residuals = false;
  /// Without this, not even that sample is taken.
  bool samples_residuals = true;
  bool adds_baselines = false;
  bool adds_objectives = false;
  /// Only for a physics that has a certifier.
  std::optional<CertifyOptions> certify{};
};

/// The anchor that a setting names, or none for "auto". Throws InputError.
std::optional<Anchor> read_anchor(const Settings& settings, std::string_view fallback = "auto");

/// "mean anchor", or what stands in its place.
std::string describe_method(const RankOptions& options);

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

/// Ranks the models `usable` by one step from the options' anchor. The truth adds measures of
/// accuracy, and changes no score. If the shared solve fails, the outcome says why, and holds what
/// does not need that solve. Shape: [usable, state].
CaseOutcome rank_case(const Physics& physics, const Tensor& states,
                      const std::vector<int64_t>& usable, const RankingLayout& layout,
                      const RankOptions& options, const KnownSolution& truth = {});

/// Adds baselines, accuracy, certificate and objectives, as asked, to an outcome of the default
/// ranking. `corrected` is the state behind its proxy, and is needed only for the objectives.
void add_to_settled(CaseOutcome& outcome, const Physics& physics, const Tensor& states,
                    const std::vector<int64_t>& usable, const RankingLayout& layout,
                    const RankOptions& options, const KnownSolution& truth,
                    const Tensor& corrected);

}  // namespace residua
