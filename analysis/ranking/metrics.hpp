#pragma once
// The metrics of "Shared Physics Responses Recover Hidden Rankings in Neural Operator Libraries".

#include <optional>

#include "core/tensor.hpp"

namespace residua {

/// Two losses that differ by no more than this, tau, are tied.
inline constexpr double loss_tolerance = 1e-6;

/// A sum and the number of its terms, which pool by addition.
struct Ratio {
  double sum = 0;
  double count = 0;

  /// NaN if there are no terms.
  double value() const { return sum / count; }
  void add(const Ratio& other, double times = 1) {
    sum += times * other.sum;
    count += times * other.count;
  }
};

/// How one case's scores S compare with its true losses L. The label of a pair is the sign of
/// G = L_i - L_j, or 0 if |G| <= tau; s is the candidate that the scores select.
///
/// A pair is indeterminate if its label is not constant over G_fine +- |G_fine - G_coarse|, and the
/// winner is if its sign against any rival is. Both count as errors. So does a case with no
/// score, and all that a NaN loss touches. A candidate that alone lacks a score was set aside, and
/// is in no pair and no choice.
struct CaseMetrics {
  Ratio pairs{};          ///< Among those with a label, where sign(S_i - S_j) matches it.
  Ratio strict_pairs{};   ///< The same with tau = 0.
  Ratio tolerant_top1{};  ///< L_s <= min L + tau.
  Ratio exact_top1{};     ///< s is the lowest index with the least loss.
  Ratio regret{};  ///< (L_s - min L) / max(max L - min L, 1e-8); 1 where nothing is selected.
  /// Among all pairs, where S_i - S_j has their label, with the same tau for its own ties.
  Ratio three_way_pairs{};
  int64_t indeterminate_pairs = 0;  ///< With tau.
  bool indeterminate_winner = false;
};

/// The label of a pair from its gap against each reference, unless it is indeterminate.
std::optional<int> pair_label(double fine_gap, double coarse_gap, double tau);

/// Adds a pair that was given the order of `score_gap`, unless it is surely a tie.
void add_pair(Ratio& accuracy, std::optional<int> truth, double score_gap);

/// The finer reference defines the losses. Shapes: [N], [N], [N], float64.
CaseMetrics measure_case(const Tensor& scores, const Tensor& fine, const Tensor& coarse);

/// The sums of the metrics over the cases that have true losses, which are taken as exact.
/// Shapes: [C, N], [C, N].
CaseMetrics measure_cases(const Tensor& scores, const Tensor& losses);

/// The same with the losses against a coarser reference too. Indeterminate pairs are summed, and
/// `indeterminate_winner` says whether any case's is. Shapes: [C, N] each.
CaseMetrics measure_cases(const Tensor& scores, const Tensor& losses, const Tensor& coarse);

}  // namespace residua
