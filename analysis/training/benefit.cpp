#include "analysis/training/benefit.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>

#include "core/error.hpp"

namespace residua {
namespace {

using Configurations = std::vector<RunPairs>;

/// Completes a table whose header names its figures alone.
Table by_group(Table table, const ArmComparison& comparison, const AxisNames& by,
               const std::function<std::vector<Entry>(const Configurations&)>& figures) {
  const AxisNames axes = joined(by, comparison.arm_axes());
  table.header = joined(axes, table.header);
  table.label_columns = axes.size();
  for (const Point& arm : comparison.arms()) {
    for (const Point& group : comparison.runs().points(by)) {
      auto& row = table.rows.emplace_back(labels(group, arm));
      for (Entry& entry : figures(comparison.pairs(arm, by, group)))
        row.push_back(std::move(entry));
    }
  }
  return table;
}

/// What was planned in that role beside each of the runs.
SeedRuns companions(const TrainingRuns& runs, const SeedRuns& arm, const std::string& role) {
  SeedRuns found;
  for (const ObservedRun* run : arm) found.push_back(&runs.beside(*run, role));
  return found;
}

/// The error after that many seconds of steps, with its logarithm linear between two milestones.
/// NaN before the first.
double error_after(const ObservedRun& run, double seconds) {
  const std::vector<double> times = run.series("seconds");
  const std::vector<double> errors = run.series("rel_l2");
  const std::size_t next = std::ranges::lower_bound(times, seconds) - times.begin();
  if (next >= std::min(times.size(), errors.size())) return undefined;
  if (times[next] == seconds) return errors[next];
  if (next == 0) return undefined;
  const double share = (seconds - times[next - 1]) / (times[next] - times[next - 1]);
  return errors[next - 1] * std::pow(errors[next] / errors[next - 1], share);
}

/// Whether it has windows or a curriculum. Its error in mid-run then mostly says how far it has
/// come.
bool has_stages(const ObservedRun* run) { return !run->series("window").empty(); }

/// The ratio of errors at the time when the quicker run of each pair ends. Times that a run has not
/// reached count as predicting zero.
SeedGrid common_time_ratios(const Configurations& configurations) {
  SeedGrid grid;
  for (const auto& [arm, baseline] : configurations) {
    auto& ratios = grid.emplace_back(arm.size(), undefined);
    for (std::size_t s = 0; s < arm.size(); ++s) {
      const std::vector<double> first = arm[s]->series("seconds");
      const std::vector<double> second = baseline[s]->series("seconds");
      if (first.empty() || second.empty()) continue;
      const double common = std::min(first.back(), second.back());
      ratios[s] = error_after(*arm[s], common) / error_after(*baseline[s], common);
    }
  }
  return grid;
}

}  // namespace

Table group_table(const ArmComparison& comparison, const AxisNames& by) {
  const std::vector<std::string> outcomes = {"improve", "match", "degrade"};
  const Table table{
      .name = "groups",
      .title = "Gain and cost " + comparison.over() + ", by " + join(by) + " [95% interval]",
      .header =
          joined({"rel-L2 ratio", "averaged rel-L2 ratio", "mean time per step ratio"}, outcomes),
      .notes = {"Means of error ratios are geometric, and that of time ratios is arithmetic. The "
                "last three columns count configurations."}};
  return by_group(table, comparison, by, [&](const Configurations& group) {
    const SeedGrid times = ratio_grid(group, "timing/ms_per_step");
    const Entry time = mean_entry(arithmetic_mean(times, RandomStream(0)), times, Digits::general);
    std::vector<Entry> row{ratio_entry(group, "rel_l2"), ratio_entry(group, "rel_l2_averaged"),
                           with_shortfall(time, runs_in(group))};
    for (const std::string& outcome : outcomes) {
      row.emplace_back(int64_t{std::ranges::count(group, outcome, &RunPairs::outcome)});
    }
    return row;
  });
}

Table gate_group_table(const ArmComparison& comparison, const AxisNames& by) {
  const Table table{.name = "gate_groups",
                    .title = "Gate rates by " + join(by) + ", over all their steps",
                    .header = {"triggered", "accepted"}};
  return by_group(table, comparison, by, [](const Configurations& group) {
    SeedRuns runs;
    for (const RunPairs& pairs : group) runs.insert(runs.end(), pairs.arm.begin(), pairs.arm.end());
    return std::vector<Entry>{gate_rate(runs, "triggered"), gate_rate(runs, "accepted")};
  });
}

Table win_table(const ArmComparison& comparison, const AxisNames& by) {
  const Table table{
      .name = "wins",
      .title = "Wins " + comparison.over() + ": where the error is smaller [95% interval]",
      .header = {"grid points won", "time slices won"},
      .notes = {"Shares of the reference's grid, taken in each pair and then averaged. A tie is no "
                "win."}};
  return by_group(table, comparison, by, [&](const Configurations& group) {
    std::vector<Entry> row;
    for (const char* share : {"points_won", "slices_won"}) {
      SeedGrid shares;
      SeedRuns all;
      for (const RunPairs& pairs : group) {
        const SeedRuns wins = companions(comparison.runs(), pairs.arm, "wins");
        shares.push_back(figures_of(wins, share));
        all.insert(all.end(), wins.begin(), wins.end());
      }
      Estimate mean = arithmetic_mean(shares, RandomStream(0));
      mean.high = std::min(mean.high, 1.0);
      row.push_back(with_shortfall(mean_entry(mean, shares, Digits::percent), all));
    }
    return row;
  });
}

Table equal_time_table(const ArmComparison& comparison, const AxisNames& by) {
  Table table{
      .name = "equal_time",
      .title = "Rel-L2 " + comparison.over() + " at equal time: geometric mean [95% interval]",
      .header = {"equal steps", "common time", "stretched baseline", "time over stretched"},
      .notes = {"`common time` reads both error curves when the quicker run ends, which cuts the "
                "other's schedule short. `stretched baseline` compares final errors, after a "
                "baseline whose whole schedule was stretched to the arm's time. The last column is "
                "the ratio of their actual times, which should be near 1."}};
  const bool has_staged = std::ranges::any_of(
      comparison.runs().all(), [](const ObservedRun& run) { return has_stages(&run); });
  if (has_staged) {
    table.header.insert(table.header.begin() + 2, "common time, without stages");
    table.notes.emplace_back(
        "At the common time a slower run in windows or stages has not reached the last ones, and "
        "what it has not reached counts as predicting zero. So that reading is also given without "
        "such runs.");
  }
  return by_group(table, comparison, by, [&](const Configurations& group) {
    Configurations stretched = group;
    for (RunPairs& pairs : stretched) {
      pairs.baseline = companions(comparison.runs(), pairs.arm, "stretched");
    }
    const auto at_common_time = [](const Configurations& read) {
      if (read.empty()) return Entry(undefined, Digits::general);
      const SeedGrid ratios = common_time_ratios(read);
      return with_shortfall(mean_entry(mean_of(ratios), ratios, Digits::general), runs_in(read));
    };
    std::vector<Entry> row{ratio_entry(group, "rel_l2"), at_common_time(group),
                           ratio_entry(stretched, "rel_l2"),
                           ratio_entry(stretched, "timing/seconds")};
    Configurations unstaged = group;
    std::erase_if(unstaged, [](const RunPairs& pairs) {
      return std::ranges::any_of(runs_in({pairs}), has_stages);
    });
    if (has_staged) row.insert(row.begin() + 2, at_common_time(unstaged));
    return row;
  });
}

}  // namespace residua
