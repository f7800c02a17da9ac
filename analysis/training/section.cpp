#include "analysis/training/section.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "analysis/training/benefit.hpp"
#include "analysis/training/curves.hpp"
#include "analysis/training/progress.hpp"
#include "analysis/training/tuning.hpp"
#include "core/error.hpp"
#include "core/settings.hpp"

namespace residua {
namespace {

using Names = std::vector<std::string>;

/// The note under any interval over this many seeds.
Names caveat(std::size_t seeds) {
  if (seeds >= enough_seeds) return {};
  if (seeds == 1) {
    return {
        "One seed gives no interval over seeds: another may come out otherwise. An interval here "
        "covers the choice of configurations alone."};
  }
  if (seeds >= fewest_seeds_for_interval) {
    return {std::format("Only {} seeds: so few support these intervals only weakly.", seeds)};
  }
  return {
      std::format("Only {} seeds: too few for an interval in one configuration, so each seed's own "
                  "figure is shown. They support an interval over several only weakly.",
                  seeds)};
}

/// The note under any ratio of times.
Names hardware_caveat(const TrainingRuns& runs) {
  std::set<std::string> kinds;
  for (const ObservedRun& run : runs.all()) kinds.insert(run.hardware);
  for (const ObservedRun* run : runs.companions("stretched")) kinds.insert(run->hardware);
  kinds.erase("");
  if (kinds.size() < 2) return {};
  return {"These runs had unlike hardware, so their times may not compare: " +
          join(Names(kinds.begin(), kinds.end()), "; ") + "."};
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
  const auto is_unscored = [](const ObservedRun& run) {
    return run.state() == TaskState::done && !run.figures.contains("rel_l2");
  };
  const bool has_unscored = std::ranges::any_of(runs.all(), is_unscored);
  std::vector<std::pair<const char*, const char*>> figures{{"last", "rel_l2"},
                                                           {"averaged", "rel_l2_averaged"}};
  if (has_unscored) figures.emplace_back("estimated", "estimated_error");
  for (const Point& row : runs.points(rows)) {
    for (const auto& [label, figure] : figures) {
      auto& entries = table.rows.emplace_back(labels(row, {label}));
      for (const Point& column : runs.points(columns)) {
        const SeedRuns cell = runs.at(rows, row, columns, column);
        const SeedGrid errors = {figures_of(cell, figure)};
        entries.push_back(
            with_shortfall(mean_entry(mean_of(errors), errors, Digits::scientific), cell));
      }
    }
  }
  if (has_unscored) {
    table.notes.emplace_back(
        "A problem without [exact] or a reference has no error to show. `estimated` is each run's "
        "own estimate.");
  }
  for (const std::string verdict : {"doubtful", "failed"}) {
    if (const auto count = std::ranges::count(runs.all(), verdict, &ObservedRun::verdict)) {
      table.notes.push_back(std::format("The verdict on {} of the runs is `{}`.", count, verdict));
    }
  }
  const auto nears_reference_error = [](const ObservedRun& run) {
    return run.figure("rel_l2") < 10 * run.figure("reference_error");
  };
  if (const auto count = std::ranges::count_if(runs.all(), nears_reference_error); count > 0) {
    table.notes.push_back(
        std::format("In {} of the runs the error is within ten times the reference's own, and so "
                    "partly measures that.",
                    count));
  }
  return table;
}

/// Each seed's own ratio of errors, over these configurations.
std::string seed_ratios(const std::vector<RunPairs>& configurations) {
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

/// Where these pairs come among the baseline and all arms in their configuration.
Entry place_of(const RunPairs& pairs, const ArmComparison& comparison, const Point& configuration) {
  const auto standing = [](const RunPairs& each) {
    return std::pair(each.excess_divergence(), each.error_ratio());
  };
  const auto own = standing(pairs);
  int64_t place = std::pair(0, 1.0) < own ? 2 : 1;
  SeedRuns runs = pairs.baseline;
  for (const Point& arm : comparison.arms()) {
    const auto rival =
        comparison.pairs(arm, comparison.configuration_axes(), configuration).front();
    place += standing(rival) < own;
    runs.insert(runs.end(), rival.arm.begin(), rival.arm.end());
  }
  return with_shortfall(pairs.outcome() == "-" ? Entry(undefined, Digits::whole) : place, runs);
}

/// Appends an arm's column to the table of figures over all configurations.
void add_overall(Table& table, const std::string& arm,
                 const std::vector<RunPairs>& configurations) {
  std::vector<std::pair<std::string, Entry>> figures = {
      {"rel-L2 ratio", ratio_entry(configurations, "rel_l2")},
      {"averaged rel-L2 ratio", ratio_entry(configurations, "rel_l2_averaged")},
      {"time per step ratio", ratio_entry(configurations, "timing/ms_per_step")}};
  if (configurations.front().arm.size() < enough_seeds) {
    figures.insert(figures.begin() + 1, {"rel-L2 ratio by seed", seed_ratios(configurations)});
  }
  for (const char* outcome : {"improve", "match", "degrade"}) {
    figures.emplace_back(std::format("configurations that {}", outcome),
                         int64_t{std::ranges::count(configurations, outcome, &RunPairs::outcome)});
  }
  figures.emplace_back("configurations", int64_t{std::ssize(configurations)});
  table.header.push_back(arm);
  table.rows.resize(figures.size());
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (table.rows[i].empty()) table.rows[i].emplace_back(figures[i].first);
    table.rows[i].push_back(figures[i].second);
  }
}

std::vector<Table> ratio_tables(const ArmComparison& comparison, std::size_t seeds) {
  const Names& shown = comparison.configuration_axes();
  const std::string over = comparison.over();
  const Names header = joined(shown, comparison.arm_axes());
  Table ratios{.name = "ratios",
               .title = "Rel-L2 " + over + ", paired by seed: geometric mean [95% interval]",
               .header = joined(header, {"rel-L2 ratio", "verdict"}),
               .notes = {"Below 1 is better, and within 5% is a match. Where one side diverges "
                         "more often than the other, that decides."},
               .label_columns = header.size()};
  if (seeds < enough_seeds) ratios.header.emplace_back("by seed");
  const bool has_rivals = comparison.arms().size() > 1;
  if (has_rivals) {
    ratios.header.emplace_back("place");
    ratios.notes.emplace_back(
        "Places go by divergence and then by the ratio, and the baseline has one too.");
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

  for (const Point& arm : comparison.arms()) {
    for (const Point& point : comparison.runs().points(shown)) {
      const RunPairs pairs = comparison.pairs(arm, shown, point).front();
      Entry ratio = ratio_entry({pairs}, "rel_l2");
      if (seeds < enough_seeds && !ratio.seeds.empty()) {
        ratio.text = rounded(ratio.figure->value, Digits::general);  // They have a column.
      }

      auto& row = ratios.rows.emplace_back(labels(point, arm));
      row.insert(row.end(), {ratio, pairs.outcome()});
      if (seeds < enough_seeds) row.emplace_back(seed_ratios({pairs}));
      if (has_rivals) row.push_back(place_of(pairs, comparison, point));
      auto& control = controls.rows.emplace_back(labels(point, arm));
      control.push_back(ratio_entry({pairs}, "rel_l2_averaged"));
      control.push_back(ratio_entry({pairs}, "timing/ms_per_step"));
    }
    add_overall(overall, name_of(comparison.arm_axes(), arm), comparison.pairs(arm));
  }
  return {ratios, controls, overall};
}

std::vector<Table> comparison_tables(const ArmComparison& comparison, const Names& by,
                                     std::size_t seeds) {
  std::vector<Table> tables = ratio_tables(comparison, seeds);
  if (!by.empty()) tables.push_back(group_table(comparison, by));
  if (!comparison.runs().companions("wins").empty()) tables.push_back(win_table(comparison, by));
  if (!comparison.runs().companions("stretched").empty()) {
    tables.push_back(equal_time_table(comparison, by));
    Table each = equal_time_table(comparison, comparison.configuration_axes());
    each.name += "_each";
    each.title = "The same in each configuration";
    each.notes.clear();
    if (each.rows.size() > tables.back().rows.size()) tables.push_back(std::move(each));
  }
  for (Table& table : tables) {
    if (table.name == "ratios" || table.name == "wins") continue;
    table.notes = joined(table.notes, hardware_caveat(comparison.runs()));
  }
  return tables;
}

Value row_of(const ObservedRun& run, const std::string& role) {
  Value row = run_row(*run.observation, role);
  for (const std::string& name : training_figures) {
    std::string column = name.starts_with("timing/") ? Path(name).filename().string() : name;
    std::ranges::replace(column, '/', '_');
    row[column] = run.figures.contains(name) ? Value(run.figures.at(name)) : Value();
  }
  row["verdict"] = run.verdict.empty() ? Value() : Value(run.verdict);
  return row;
}

}  // namespace

Section training_section(const StudyResults& study) {
  const Settings report(study.report);
  const TrainingRuns planned(study);
  const StudyResults tuned = report.has("tuned") ? after_tuning(study) : StudyResults();
  const TrainingRuns runs = report.has("tuned") ? TrainingRuns(tuned) : planned;
  const Names rows = report.texts("rows", {});
  const Names columns = report.texts("columns", {});
  const Names shown = joined(rows, columns);
  const std::size_t seeds = runs.at({}, {}).size();

  const Names by = report.texts("by", {});
  const ArmComparison comparison(runs, shown, study.report.at("baseline"));
  const bool has_baseline = !comparison.arm_axes().empty();

  Section section{.tables = {error_table(runs, rows, columns)}};
  if (has_baseline) {
    for (Table& table : comparison_tables(comparison, by, seeds)) {
      section.tables.push_back(std::move(table));
    }
  }
  for (Table& table : section.tables) table.notes = joined(caveat(seeds), table.notes);

  if (has_baseline && !by.empty() && has_gates(runs)) {
    section.tables.push_back(gate_group_table(comparison, by));
  }

  const Names wanted = joined({"gates"}, report.texts("extra", {}));
  for (const auto& [name, make] :
       {std::pair("milestones", &milestone_table), std::pair("gates", &gate_table),
        std::pair("mechanisms", &mechanism_table), std::pair("anisotropy", &anisotropy_table)}) {
    if (std::ranges::count(wanted, name) == 0) continue;
    if (Table table = make(runs, shown); !table.rows.empty()) {
      section.tables.push_back(std::move(table));
    }
  }
  if (Table trials = tuning_table(study, planned, shown); !trials.rows.empty()) {
    section.tables.push_back(std::move(trials));
  }
  section.tables.push_back(
      curve_table(runs, shown, has_baseline ? comparison.arm_axes() : columns));
  for (const ObservedRun& run : planned.all()) section.runs.push_back(row_of(run, "run"));
  for (const ObservedRun* run : planned.companions("stretched")) {
    section.runs.push_back(row_of(*run, "stretched"));
  }
  return section;
}

}  // namespace residua
