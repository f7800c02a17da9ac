#include "analysis/training_section.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "analysis/geometric_mean.hpp"
#include "analysis/training_runs.hpp"
#include "core/settings.hpp"

namespace residua {
namespace {

using Names = std::vector<std::string>;
using Runs = std::vector<const ObservedRun*>;

/// Ratios this close to 1 are a match.
constexpr double match_margin = 0.05;
/// With fewer seeds, a percentile interval is clearly too narrow.
constexpr std::size_t enough_seeds = 10;

/// One stream for every figure, so that none depends on what else the report holds.
Estimate mean_of(const SeedGrid& figures) { return geometric_mean(figures, RandomStream(0)); }

Entry with_remark(Entry entry, const Tally& tally) {
  entry.remark = tally.shortfall();
  return entry;
}

Tally tally_of(const Runs& runs) {
  Tally tally;
  for (const ObservedRun* run : runs) tally.add(run->state());
  return tally;
}

std::vector<double> figures_of(const Runs& runs, const std::string& name) {
  std::vector<double> figures;
  for (const ObservedRun* run : runs) figures.push_back(run->figure(name));
  return figures;
}

std::vector<Entry> labels(const Point& first, const Point& second = {}) {
  std::vector<Entry> row;
  for (const Point& point : {first, second}) row.insert(row.end(), point.begin(), point.end());
  return row;
}

Names joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// "oracle", or "train.lr 0.001": a number or a switch means nothing without its axis.
std::string name_of(const Names& axes, const Point& point) {
  Names parts;
  for (std::size_t i = 0; i < point.size(); ++i) {
    const std::string& value = point[i];
    const bool is_word = !value.empty() && std::isalpha(static_cast<unsigned char>(value[0])) &&
                         value != "true" && value != "false";
    parts.push_back(is_word ? value : axes[i] + " " + value);
  }
  return join(parts);
}

/// What must be said under any interval over this many seeds.
Names caveat(std::size_t seeds) {
  if (seeds >= enough_seeds) return {};
  if (seeds == 1) return {"One seed gives no interval over seeds: another may come out otherwise."};
  return {std::format("Only {} seeds: so few support these intervals only weakly.", seeds)};
}

Table error_table(const TrainingRuns& runs, const Names& rows, const Names& columns) {
  Table table{.name = "errors",
              .title = "Rel-L2 error: geometric mean over seeds [95% interval]",
              .header = joined(rows, {"parameters"}),
              .notes = {"`last` scores the final parameters. `averaged` is the control: their "
                        "running average, which costs no extra steps."},
              .label_columns = rows.size() + 1};
  for (const Point& column : runs.points(columns)) {
    table.header.push_back(columns.empty() ? "rel-L2" : name_of(columns, column));
  }
  for (const Point& row : runs.points(rows)) {
    for (const auto& [label, figure] :
         {std::pair{"last", "rel_l2"}, std::pair{"averaged", "rel_l2_averaged"}}) {
      auto& entries = table.rows.emplace_back(labels(row, {label}));
      for (const Point& column : runs.points(columns)) {
        const Runs cell = runs.at(rows, row, columns, column);
        const Estimate error = mean_of({figures_of(cell, figure)});
        entries.push_back(with_remark({error, Digits::scientific}, tally_of(cell)));
      }
    }
  }
  const auto is_unscored = [](const ObservedRun& run) {
    return run.state() == TaskState::done && !run.figures.contains("rel_l2");
  };
  if (std::ranges::any_of(runs.all(), is_unscored)) {
    table.notes.emplace_back("A problem without [exact] or a reference has no error to show.");
  }
  return table;
}

/// An arm's runs beside the baseline's, seed by seed, in one configuration.
struct Pairs {
  Runs arm;
  Runs baseline;

  std::vector<double> ratios(const std::string& name) const {
    std::vector<double> figures = figures_of(arm, name);
    for (std::size_t s = 0; s < figures.size(); ++s) figures[s] /= baseline[s]->figure(name);
    return figures;
  }
};

SeedGrid ratio_grid(const std::vector<Pairs>& configurations, const std::string& name) {
  SeedGrid grid;
  for (const Pairs& pairs : configurations) grid.push_back(pairs.ratios(name));
  return grid;
}

/// The mean ratio, beside the runs of either side that it lacks.
Entry ratio_entry(const std::vector<Pairs>& configurations, const std::string& name) {
  Runs all;
  for (const Pairs& pairs : configurations) {
    for (const Runs& side : {pairs.arm, pairs.baseline}) {
      all.insert(all.end(), side.begin(), side.end());
    }
  }
  return with_remark({mean_of(ratio_grid(configurations, name)), Digits::general}, tally_of(all));
}

/// Each seed's own ratio of errors, over these configurations.
std::string seed_ratios(const std::vector<Pairs>& configurations) {
  const SeedGrid grid = ratio_grid(configurations, "rel_l2");
  Names shown;
  for (std::size_t s = 0; s < grid.front().size(); ++s) {
    SeedGrid column;
    for (const auto& row : grid) column.push_back({row[s]});
    const Estimate mean = geometric_mean(column, RandomStream(0), /*replicates=*/0);
    shown.push_back(rounded(mean.value, Digits::general));
  }
  return join(shown, " ");
}

/// A mean over the surviving pairs would flatter the side that diverges, so divergence comes first.
std::string verdict(const Pairs& pairs, double ratio) {
  int excess = 0;
  for (std::size_t s = 0; s < pairs.arm.size(); ++s) {
    const auto states = std::pair(pairs.arm[s]->state(), pairs.baseline[s]->state());
    excess += states == std::pair(TaskState::diverged, TaskState::done);
    excess -= states == std::pair(TaskState::done, TaskState::diverged);
  }
  if (excess != 0) return excess > 0 ? "degrade" : "improve";
  if (std::isnan(ratio)) return "-";
  if (std::abs(ratio - 1) <= match_margin) return "match";
  return ratio > 1 ? "degrade" : "improve";
}

/// Appends an arm's column to the table of figures over all configurations.
void add_overall(Table& table, const std::string& arm, const std::vector<Pairs>& configurations,
                 const Names& verdicts) {
  std::vector<std::pair<std::string, Entry>> figures = {
      {"rel-L2 ratio", ratio_entry(configurations, "rel_l2")},
      {"averaged rel-L2 ratio", ratio_entry(configurations, "rel_l2_averaged")},
      {"time per step ratio", ratio_entry(configurations, "timing/ms_per_step")}};
  if (configurations.front().arm.size() < enough_seeds) {
    figures.insert(figures.begin() + 1, {"rel-L2 ratio by seed", seed_ratios(configurations)});
  }
  for (const char* outcome : {"improve", "match", "degrade"}) {
    figures.emplace_back(std::format("configurations that {}", outcome),
                         int64_t{std::ranges::count(verdicts, outcome)});
  }
  table.header.push_back(arm);
  table.rows.resize(figures.size());
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (table.rows[i].empty()) table.rows[i].emplace_back(figures[i].first);
    table.rows[i].push_back(figures[i].second);
  }
}

/// The axes of the baseline tell arms apart; the others of `shown` tell configurations apart.
std::vector<Table> ratio_tables(const TrainingRuns& runs, Names shown, const Value& baseline,
                                std::size_t seeds) {
  Names arm_axes;
  Point base;
  for (const auto& [axis, value] : baseline.as<Value::Table>()) {
    arm_axes.push_back(axis);
    base.push_back(describe(value));
    std::erase(shown, axis);
  }
  const std::string over = "over " + name_of(arm_axes, base);
  const Names header = joined(shown, arm_axes);
  Table ratios{.name = "ratios",
               .title = "Rel-L2 " + over + ", paired by seed: geometric mean [95% interval]",
               .header = joined(header, {"rel-L2 ratio", "verdict"}),
               .notes = {"Below 1 is better, and within 5% is a match. Where one side diverges "
                         "more often than the other, that decides."},
               .label_columns = header.size()};
  if (seeds < enough_seeds) ratios.header.emplace_back("by seed");
  if (seeds == 2 || seeds == 3) {
    // The range of n draws misses their median with probability 2^(1 - n).
    ratios.notes.insert(ratios.notes.begin(),
                        std::format("Each is just the range of its seeds, which covers the true "
                                    "ratio about {}% of the time, not 95%.",
                                    seeds == 2 ? 50 : 75));
  }
  Table controls{.name = "controls",
                 .title = "Control and cost " + over + ", paired by seed",
                 .header = joined(header, {"averaged rel-L2 ratio", "time per step ratio"}),
                 .notes = {"Both sides use averaged parameters in the first ratio. Steps are timed "
                           "from the fork on."},
                 .label_columns = header.size()};
  Table overall{
      .name = "overall",
      .title = "All configurations " + over + ": paired bootstrap over seeds and configurations",
      .header = {"figure"}};

  for (const Point& arm : runs.points(arm_axes)) {
    if (arm == base) continue;
    std::vector<Pairs> configurations;
    Names verdicts;
    for (const Point& point : runs.points(shown)) {
      const Pairs pairs{.arm = runs.at(shown, point, arm_axes, arm),
                        .baseline = runs.at(shown, point, arm_axes, base)};
      configurations.push_back(pairs);
      const Entry ratio = ratio_entry({pairs}, "rel_l2");
      verdicts.push_back(verdict(pairs, ratio.figure->value));

      auto& row = ratios.rows.emplace_back(labels(point, arm));
      row.insert(row.end(), {ratio, verdicts.back()});
      if (seeds < enough_seeds) row.emplace_back(seed_ratios({pairs}));
      auto& control = controls.rows.emplace_back(labels(point, arm));
      control.push_back(ratio_entry({pairs}, "rel_l2_averaged"));
      control.push_back(ratio_entry({pairs}, "timing/ms_per_step"));
    }
    add_overall(overall, name_of(arm_axes, arm), configurations, verdicts);
  }
  return {ratios, controls, overall};
}

Table gate_table(const TrainingRuns& runs, const Names& shown) {
  const Names gates = {"certified", "triggered", "proposed", "accepted"};
  Table table{.name = "gates",
              .title = "Gate rates: share of the steps on which the method ran, over all seeds",
              .header = joined(joined(shown, gates), {"runs"}),
              .label_columns = shown.size()};
  for (const Point& point : runs.points(shown)) {
    const Runs cell = runs.at(shown, point);
    const auto total = [&](const std::string& gate) {
      double sum = 0;
      for (const double count : figures_of(cell, "gates/" + gate)) {
        if (!std::isnan(count)) sum += count;
      }
      return sum;
    };
    if (total("attempted") == 0) continue;
    auto& row = table.rows.emplace_back(labels(point));
    for (const std::string& gate : gates) {
      row.emplace_back(total(gate) / total("attempted"), Digits::percent);
    }
    row.push_back(with_remark(tally_of(cell).done, tally_of(cell)));
  }
  return table;
}

Value row_of(const ObservedRun& run) {
  Value row = run_row(*run.observation, "run");
  for (const std::string& name : training_figures) {
    std::string column = name.starts_with("timing/") ? Path(name).filename().string() : name;
    std::ranges::replace(column, '/', '_');
    row[column] = run.figures.contains(name) ? Value(run.figures.at(name)) : Value();
  }
  return row;
}

}  // namespace

Section training_section(const StudyResults& study) {
  const TrainingRuns runs(study);
  const Settings report(study.report);
  const Names rows = report.texts("rows", {});
  const Names columns = report.texts("columns", {});
  const Names shown = joined(rows, columns);
  const std::size_t seeds = runs.at({}, {}).size();

  Section section{.tables = {error_table(runs, rows, columns)}};
  if (const Value& baseline = study.report.at("baseline"); !baseline.as<Value::Table>().empty()) {
    for (Table& table : ratio_tables(runs, shown, baseline, seeds)) {
      section.tables.push_back(std::move(table));
    }
  }
  for (Table& table : section.tables) table.notes = joined(caveat(seeds), table.notes);
  if (Table gates = gate_table(runs, shown); !gates.rows.empty()) {
    section.tables.push_back(std::move(gates));
  }
  for (const ObservedRun& run : runs.all()) section.runs.push_back(row_of(run));
  return section;
}

}  // namespace residua
