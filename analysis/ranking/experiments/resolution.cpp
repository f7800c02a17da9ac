#include <array>
#include <format>

#include "analysis/ranking/experiments/locality.hpp"
#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "rank/screen.hpp"

namespace residua {
namespace {

/// The places of an input's ratios.
enum ScreenRatio : uint8_t {
  covered_with_q,
  covered_without_q,
  right_if_covered,
  right_if_uncovered,
  finer_right_if_uncovered,
  screen_ratios
};

constexpr std::array screen_parts = {"distances", "candidate_drift", "proxy_drift"};

/// One case of a batch. Shapes: [N].
struct ScreenedCase {
  Screen screen;
  Tensor finer_scores;
  Tensor fine;
  Tensor coarse;
};

/// The pairs of one physics.
struct ScreenedPairs {
  InputSample sample{screen_ratios};
  int64_t pairs = 0;
  /// Pairs whose order differs between the grids: all, and those that each screen covers.
  int64_t changed = 0;
  std::array<int64_t, 2> violations{};
  /// By the names of `screen_parts`.
  std::map<std::string, std::vector<Tensor>> parts{};

  void add(const Observation& batch) {
    const Hdf5Reader file = open_role(batch, "screen");
    const Hdf5Reader truth = open_role(batch, "truth");
    for (const char* name : screen_parts) parts[name].push_back(file.read(name).flatten());
    const Tensor set_aside = open_role(batch, "ranking").read("set_aside");
    for (int64_t row = 0; row < set_aside.size(0); ++row) {
      const Tensor is_usable = (set_aside[row] == 0) | (set_aside[row] != 0).all();
      const auto read = [&](const Hdf5Reader& from, const char* name) {
        return from.read_rows(name, row, 1)[0].masked_select(is_usable);
      };
      const Screen screen{.distances = read(file, "distances"),
                          .candidate_drift = read(file, "candidate_drift"),
                          .proxy_drift = file.read_rows("proxy_drift", row, 1).item<double>()};
      add_case({screen, read(file, "fine_scores"), read(truth, "fine"), read(truth, "coarse")},
               sample.at(batch, row));
    }
  }

  void add_case(const ScreenedCase& each, std::vector<Ratio>& sums) {
    Screen without_q = each.screen;
    without_q.proxy_drift = 0;
    const std::array covers = {covered_pairs(each.screen), covered_pairs(without_q)};
    for (int64_t i = 0; i < each.fine.size(0); ++i) {
      for (int64_t j = 0; j < i; ++j) {
        const auto gap = [&](const Tensor& values) {
          const auto entries = values.accessor<const double, 1>();
          return entries[i] - entries[j];
        };
        const auto is_covered = [&](int k) { return covers[k].accessor<const bool, 2>()[i][j]; };
        const double before = gap(each.screen.distances);
        const double after = gap(each.finer_scores);
        const bool has_changed = (before < 0 && after >= 0) || (before > 0 && after <= 0);
        ++pairs;
        changed += has_changed;
        for (const int k : {covered_with_q, covered_without_q}) {
          sums[k].add({.sum = is_covered(k) ? 1.0 : 0.0, .count = 1});
          violations[k] += has_changed && is_covered(k);
        }
        const std::optional<int> truth = pair_label(gap(each.fine), gap(each.coarse), 0);
        add_pair(sums[is_covered(covered_with_q) ? right_if_covered : right_if_uncovered], truth,
                 before);
        if (!is_covered(covered_with_q)) add_pair(sums[finer_right_if_uncovered], truth, after);
      }
    }
  }
};

}  // namespace

Section resolution_section(const StudyResults& study) {
  std::map<std::string, ScreenedPairs> by_physics;
  MethodGroups scores("physics", {"task grid"});
  for (const Observation& batch : study.observations) {
    const std::string physics = text_at(batch, "physics");
    ScreenedPairs& screened = by_physics[physics];
    scores.count(physics, batch);
    if (!is_readable(batch)) continue;
    screened.add(batch);
    // These are NaN where either grid failed.
    scores.add(physics, batch, {open_role(batch, "screen").read("distances")});
  }

  Table coverage{
      .name = "screen",
      .title = std::format("The screen between the task grid and one {} times as fine",
                           describe(study.report.at("refinement"))),
      .header = {"physics", "screen", "pairs", "order changed", "covered", "violations"},
      .notes = {"A violation is a covered pair whose order changed. The whole screen allows none; "
                "without the drift of the proxy q it proves nothing. A failed case's pairs are "
                "uncovered."},
      .label_columns = 2};
  Table accuracy{.name = "accuracy",
                 .title = "Strict pairs in the right order, by what the whole screen covers",
                 .header = {"physics", "covered", "uncovered", "uncovered, on the finer grid"},
                 .notes = {"The screen tests stability, not truth: both grids may agree on the "
                           "wrong order. A dash stands where there is no such pair."}};
  Table drift{.name = "drift",
              .title = "Median norms behind the screen",
              .header = {"physics", "proxy to model", "drift of a model", "drift of the proxy"},
              .notes = {"Both grids lift a model by the same series, so it drifts by rounding."}};
  for (auto& [physics, screened] : by_physics) {
    std::vector<Entry>& medians = drift.rows.emplace_back(1, physics);
    for (const char* name : screen_parts) {
      medians.emplace_back(median_among(screened.parts[name]), Digits::scientific);
    }
    const std::vector<Estimate> figures = screened.sample.estimate();
    const auto share = [&](ScreenRatio ratio) { return Entry(figures[ratio], Digits::percent); };
    for (const auto& [name, k] :
         {std::pair("whole", covered_with_q), std::pair("without q", covered_without_q)}) {
      coverage.rows.push_back(
          {physics, name, screened.pairs, screened.changed, share(k), screened.violations[k]});
    }
    accuracy.rows.push_back({physics, share(right_if_covered), share(right_if_uncovered),
                             share(finer_right_if_uncovered)});
  }
  return {.tables = {coverage, accuracy, drift, locality_table(study), scores.cases()}};
}

}  // namespace residua
