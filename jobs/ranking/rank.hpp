#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/ranking/case_loop.hpp"
#include "jobs/ranking/true_solutions.hpp"
#include "rank/panel.hpp"
#include "rank/rank_case.hpp"

namespace residua {

/// The ranking of N models in C cases.
struct Ranking {
  /// The library's and the options', resolved.
  Value settings{};
  std::vector<std::string> candidate_names{};
  /// By their names in a ranking's file: `scores` [C, N], `winner` [C], `proxy` [C, task],
  /// `baselines/NAME` [C, N] and so on.
  std::map<std::string, Tensor> datasets{};
  /// For each case, why it has no scores, and anything else to know of it. Mostly empty.
  std::vector<std::string> failures{};
  std::vector<std::string> remarks{};
  PanelChoice panel{};
};

/// Ranks the models in each case. A model with non-finite data has a NaN score in that case. A case
/// with non-finite inputs, or whose solve fails, has NaN scores and `no_winner`. The `truth` adds
/// measures of accuracy, and changes no score.
///
/// It writes no file. Only a physics that solves with PETSc needs a live Runtime. Cases are spread
/// over as many threads as LibTorch is set to use, and that setting is as before when it returns.
/// Without an anchor, periodic physics and the scoring run on `device`. To stop it, throw from
/// `progress`. Throws InputError.
Ranking rank(const Library& library, const RankOptions& options = {},
             const TrueSolutions* truth = nullptr, const Progress& progress = ignore_progress,
             at::Device device = at::kCPU);

// The parts of that call, for rankings that go to a file case by case.

inline Resampling resampling_for(const RankOptions& options) {
  return options.anchor ? Resampling::full : Resampling::affordable;
}

/// Throws InputError if the options or the truth do not suit the library.
void require_rankable(const Library& library, const RankOptions& options,
                      const TrueSolutions* truth);

/// Throws InputError if one of these cases is ill-posed.
void check_cases(const Library& library, CaseRange range, const RankOptions& options,
                 const TrueSolutions* truth = nullptr);

/// For cases that have passed `check_cases`. The library and the truth must outlive the result.
PerCaseWork ranking_work(const Library& library, const RankOptions& options,
                         const TrueSolutions* truth = nullptr, at::Device device = at::kCPU);

}  // namespace residua
