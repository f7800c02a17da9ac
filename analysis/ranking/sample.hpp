#pragma once
// The statistics that all ranking experiments share. An input is its physics, its stratum and its
// case number. It carries all its libraries and methods, so that differences stay paired.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/ranking/metrics.hpp"
#include "analysis/report/table.hpp"
#include "analysis/results/observations.hpp"

namespace residua {

/// Whether the files of a batch of cases can be read.
bool is_readable(const Observation& batch);
std::string text_at(const Observation& batch, const std::string& axis);
int64_t count_at(const Observation& batch, const std::string& axis);

/// A way to score the models, and where a ranking holds its scores.
struct Scoring {
  std::string name;
  std::string dataset;
};

/// Any number of ratios, summed by input.
class InputSample {
 public:
  /// Figures from the pooled ratios.
  using Figures = std::function<std::vector<double>(const std::vector<double>& ratios)>;

  explicit InputSample(std::size_t ratios) : ratios_(ratios) {}

  /// The sums of the input in that row of a batch, to be added to.
  std::vector<Ratio>& at(const Observation& batch, int64_t row);

  /// With intervals from resampling whole inputs within their strata. By default the figures are
  /// the pooled ratios themselves.
  std::vector<Estimate> estimate(const Figures& figures = std::identity()) const;

 private:
  std::size_t ratios_;
  std::map<std::array<std::string, 2>, std::map<int64_t, std::vector<Ratio>>> inputs_;
};

struct RankingMetric {
  const char* name;
  Ratio CaseMetrics::* ratio;
  Digits digits;
};

inline constexpr std::array ranking_metrics = {
    RankingMetric{"non-tie pairs", &CaseMetrics::pairs, Digits::percent},
    RankingMetric{"strict pairs", &CaseMetrics::strict_pairs, Digits::percent},
    RankingMetric{"tolerant top-1", &CaseMetrics::tolerant_top1, Digits::percent},
    RankingMetric{"exact top-1", &CaseMetrics::exact_top1, Digits::percent},
    RankingMetric{"normalised regret", &CaseMetrics::regret, Digits::general},
    RankingMetric{"three-way pairs", &CaseMetrics::three_way_pairs, Digits::percent}};

/// What became of the planned cases, as the first method saw them.
struct CaseCounts {
  Tally batches{};
  int64_t planned = 0;
  int64_t measured = 0;
  int64_t unscored = 0;
  int64_t short_of_a_model = 0;
  int64_t non_tie_pairs = 0;
  int64_t indeterminate_pairs = 0;
  int64_t indeterminate_winners = 0;

  /// "60 of 64 cases", or nothing if none is missing.
  std::string shortfall() const;
  /// The number of missing cases, with what became of their batches.
  Entry missing() const;
};

/// Several ways to score the same cases, judged by the same references.
class MethodSample {
 public:
  /// One method's figures, in the order of `ranking_metrics`.
  struct Figures {
    std::array<Estimate, ranking_metrics.size()> own{};
    /// The first method's minus its own, paired.
    std::array<Estimate, ranking_metrics.size()> deficit{};
  };

  explicit MethodSample(std::size_t methods)
      : methods_(methods), sums_(methods * ranking_metrics.size()) {}

  /// Call it once for every batch, readable or not.
  void count(const Observation& batch);
  /// A readable batch's scores by method, and its true losses. A method whose scores are undefined
  /// does not apply to this batch. Shapes: [C, N] each.
  void add(const Observation& batch, const std::vector<Tensor>& scores, const Tensor& fine,
           const Tensor& coarse);

  const CaseCounts& counts() const { return counts_; }
  /// By method.
  std::vector<Figures> estimate() const;

 private:
  std::size_t methods_;
  InputSample sums_;
  CaseCounts counts_;
};

/// A row of `counts_table`.
std::vector<Entry> counts_row(const std::string& label, const CaseCounts& counts);

/// The table "cases", without rows. `label` heads its first column.
Table counts_table(const std::string& label);

}  // namespace residua
