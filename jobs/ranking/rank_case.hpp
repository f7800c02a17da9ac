#pragma once

#include <functional>
#include <optional>

#include "jobs/ranking/case_outcome.hpp"
#include "jobs/ranking/library_file.hpp"
#include "jobs/ranking/truth_file.hpp"
#include "rank/shared_response.hpp"

namespace residua {

struct CertifyOptions {
  /// The regret that a tolerant winner may have.
  double tolerance = 0;
  /// How far the truth that matters may lie from the same-grid solution, within span{y_i - y_1}.
  double discrepancy = 0;
  /// Also bound from the other anchors' proxies, and from the refined one, and intersect.
  bool intersects = false;
};

/// What a ranking holds beyond its scores. None of it changes one.
struct RankOptions {
  Anchor anchor = anchors.front();
  bool refines = false;
  bool adds_baselines = false;
  bool adds_objectives = false;
  /// Only for a family that is `certifiable`.
  std::optional<CertifyOptions> certify{};
  const TruthFile* truth = nullptr;
};

/// All but the truth. An option that is off is left out, as it is in rankings that did not know it.
Value settings_of(const RankOptions& options);

/// The outcome of a case for which nothing could be computed. It has every row that any case has.
CaseOutcome blank_outcome(const LibraryFile& library, const RankOptions& options);

/// Does some work on a case that has finite inputs and a usable model. Where it has not, or a solve
/// fails, the outcome says why.
void attempt_case(const LibraryCase& read, CaseOutcome& outcome, const std::function<void()>& work);

/// Ranks the usable models of one case. `truth` is what the options' TruthFile read for it, if
/// anything. It reads no file, so any thread may call it.
CaseOutcome rank_case(const LibraryFile& library, const LibraryCase& read, const Tensor& truth,
                      const RankOptions& options);

}  // namespace residua
