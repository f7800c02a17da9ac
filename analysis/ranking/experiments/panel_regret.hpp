#pragma once
// One model is chosen from a panel of unlabelled inputs, and deployed on other inputs.

#include <string>
#include <vector>

#include "core/bootstrap.hpp"

namespace residua {

/// The model with the least mean score over the first `size` / `strata` inputs of each of a panel's
/// strata, as `standings` orders them; `no_winner` if none is scored. Shape: [strata x inputs, N].
int64_t choose_from_panel(const Tensor& scores, int64_t strata, int64_t size);

/// The paper's finite-sample bound. For B independent inputs and N scores within [0, M],
/// Hoeffding's inequality puts every mean score within M sqrt(log(2 N / delta) / (2 B)) of its
/// population's, with probability 1 - delta = 95%. A lead of twice that radius therefore stands.
struct PanelBound {
  /// With M the panel's largest score, which can only understate it.
  double radius;
  double lead;  ///< The second least mean score, minus the least.
};

/// On the scored inputs of the same part of a panel; NaN without two models that all of those
/// score.
PanelBound bound_of_panel(const Tensor& scores, int64_t strata, int64_t size);

/// One library's choices and losses. A cluster is a panel or an input, whichever libraries share
/// it.
struct PanelLibrary {
  struct Panel {
    std::size_t cluster = 0;
    /// One model, or `no_winner`, for each rule: a score and a panel size.
    std::vector<int64_t> choices{};
  };
  struct Input {
    std::size_t cluster = 0;
    /// By model. NaN, for one that was set aside, makes it a choice of regret 1.
    std::vector<double> losses{};
  };

  std::vector<Panel> panels{};
  std::vector<Input> deployment{};
};

/// One rule's means over libraries and panels.
struct PanelFigures {
  /// (L_s - min L) / max(max L - min L, 1e-8) of the mean losses; 1 where nothing is chosen.
  Estimate regret{};
  Estimate within_tolerance{};  ///< L_s <= min L + tau.
  /// Its regret minus that of the first score at the same size, paired.
  Estimate excess{};
};

/// Rule r is score r % `scores` at some size. Cluster i is resampled within strata[i].
std::vector<PanelFigures> judge_panels(const std::vector<const PanelLibrary*>& libraries,
                                       const std::vector<int64_t>& strata, std::size_t rules,
                                       std::size_t scores);

}  // namespace residua
