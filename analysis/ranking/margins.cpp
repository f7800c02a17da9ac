#include "analysis/ranking/margins.hpp"

#include <algorithm>
#include <cmath>

#include "io/result_file.hpp"

namespace residua {
namespace {

constexpr int64_t deciles = 10;
constexpr double bins_per_decade = 1000;

/// A pair of one case that is not surely a tie.
struct Pair {
  int64_t row;
  int64_t i;
  int64_t j;
  int64_t bin;
  std::optional<int> truth;
};

/// A margin that is unknown falls in the lowest bin.
int64_t bin_of(double margin) {
  const double bounded = std::fmin(std::fmax(margin, loss_tolerance), 1e300);
  return static_cast<int64_t>(std::floor(bins_per_decade * std::log10(bounded)));
}

/// Those that `measure_case` judges: a model that alone lacks a score is in none.
std::vector<Pair> non_tie_pairs(const Observation& batch) {
  const Hdf5Reader truth = open_result(batch.files.at("truth"), "true-losses");
  const Tensor fine_losses = truth.read("fine");
  const Tensor coarse_losses = truth.read("coarse");
  const Tensor lacks_score =
      open_result(batch.files.at("ranking"), "ranking").read("scores").isnan();
  const Tensor is_set_aside = lacks_score & ~lacks_score.all(1, /*keepdim=*/true);
  const auto fine = fine_losses.accessor<const double, 2>();
  const auto coarse = coarse_losses.accessor<const double, 2>();
  const auto set_aside = is_set_aside.accessor<const bool, 2>();

  std::vector<Pair> pairs;
  for (int64_t row = 0; row < fine.size(0); ++row) {
    for (int64_t i = 0; i < fine.size(1); ++i) {
      for (int64_t j = 0; j < i; ++j) {
        if (set_aside[row][i] || set_aside[row][j]) continue;
        const double gap = fine[row][i] - fine[row][j];
        const auto label = pair_label(gap, coarse[row][i] - coarse[row][j], loss_tolerance);
        if (label != 0) pairs.push_back({row, i, j, bin_of(std::abs(gap)), label});
      }
    }
  }
  return pairs;
}

struct Deciles {
  std::map<int64_t, int64_t> of_bin{};
  std::array<int64_t, deciles> pairs{};
  /// Of the margins in each; NaN if it is empty.
  std::array<double, deciles> upper_end{};
};

Deciles deciles_of(const std::vector<const Observation*>& batches) {
  std::map<int64_t, int64_t> counts;
  int64_t total = 0;
  for (const Observation* batch : batches) {
    if (!is_readable(*batch)) continue;
    for (const Pair& pair : non_tie_pairs(*batch)) {
      ++counts[pair.bin];
      ++total;
    }
  }
  Deciles found;
  found.upper_end.fill(undefined);
  for (int64_t below = 0; const auto& [bin, count] : counts) {
    const int64_t decile = deciles * (below + count / 2) / total;
    found.of_bin[bin] = decile;
    found.pairs.at(decile) += count;
    found.upper_end.at(decile) = std::pow(10, static_cast<double>(bin + 1) / bins_per_decade);
    below += count;
  }
  return found;
}

}  // namespace

Table margin_table(const std::vector<const Observation*>& batches,
                   const std::vector<Scoring>& scorings) {
  const Deciles found = deciles_of(batches);
  InputSample sample(deciles * scorings.size());
  for (const Observation* batch : batches) {
    if (!is_readable(*batch)) continue;
    const std::vector<Pair> pairs = non_tie_pairs(*batch);
    const Hdf5Reader ranking = open_result(batch->files.at("ranking"), "ranking");
    for (std::size_t k = 0; k < scorings.size(); ++k) {
      const Tensor all_scores = ranking.read(scorings[k].dataset);
      const auto scores = all_scores.accessor<const double, 2>();
      for (const auto& [row, i, j, bin, truth] : pairs) {
        add_pair(sample.at(*batch, row)[found.of_bin.at(bin) * scorings.size() + k], truth,
                 scores[row][i] - scores[row][j]);
      }
    }
  }

  Table table{.name = "margins",
              .title = "Non-tie pairs by decile of the true margin |L_i - L_j|",
              .header = {"decile", "margin up to", "pairs"}};
  for (const Scoring& scoring : scorings) table.header.push_back(scoring.name);
  const std::vector<Estimate> shares = sample.estimate();
  for (int64_t d = 0; d < deciles; ++d) {
    auto& row = table.rows.emplace_back(
        std::vector<Entry>{d + 1, {found.upper_end.at(d), Digits::scientific}, found.pairs.at(d)});
    for (std::size_t k = 0; k < scorings.size(); ++k) {
      row.emplace_back(shares[d * scorings.size() + k], Digits::percent);
    }
  }
  return table;
}

}  // namespace residua
