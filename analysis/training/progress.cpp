#include "analysis/training/progress.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

namespace residua {
namespace {

int64_t count_done(const SeedRuns& runs) {
  return std::ranges::count(runs, TaskState::done, &ObservedRun::state);
}

/// Whether these runs passed through gates, or may be meant to but none is done.
bool shows_gates(const SeedRuns& cell, const TrainingRuns& runs) {
  if (count_done(cell) > 0) return gate_total(cell, "attempted") > 0;
  const auto is_native = [](const auto& coordinate) {
    return coordinate.second == Value("native");
  };
  return std::ranges::none_of(cell.front()->observation->cell.as<Value::Table>(), is_native) &&
         has_gates(runs);
}

/// An entry of the history, or NaN if the run has none at that step.
double at_step(const ObservedRun& run, const std::string& name, double step) {
  const std::vector<double> steps = run.series("step");
  const std::vector<double> entries = run.series(name);
  const std::size_t index = std::ranges::find(steps, step) - steps.begin();
  return index < std::min(steps.size(), entries.size()) ? entries[index] : undefined;
}

/// A mean over seeds that is shown without its interval, where many stand side by side.
Entry short_mean(const std::vector<double>& figures, Digits digits, const SeedRuns& runs) {
  Entry entry(mean_of({figures}), digits);
  entry.text = rounded(entry.figure->value, digits);
  return with_shortfall(entry, runs);
}

}  // namespace

Table gate_table(const TrainingRuns& runs, const AxisNames& shown) {
  const std::vector<std::string> gates = {"certified", "triggered", "proposed", "accepted"};
  Table table{.name = "gates",
              .title = "Gate rates: share of the steps on which the method ran, over all seeds",
              .header = joined(joined(shown, gates), {"runs"}),
              .label_columns = shown.size()};
  for (const Point& point : runs.points(shown)) {
    const SeedRuns cell = runs.at(shown, point);
    if (!shows_gates(cell, runs)) continue;
    auto& row = table.rows.emplace_back(labels(point));
    for (const std::string& gate : gates) row.push_back(gate_rate(cell, gate));
    row.push_back(with_shortfall(count_done(cell), cell));
  }
  return table;
}

Table mechanism_table(const TrainingRuns& runs, const AxisNames& shown) {
  Table table{.name = "mechanisms",
              .title = "The authority bound and the audit, over all seeds",
              .header = joined(shown, {"steps per run", "accepted per run", "accepted at the bound",
                                       "audit rejections per run", "audit's resolution",
                                       "audits resolved", "runs"}),
              .notes = {"Steps are those on which the method ran. `accepted at the bound` is the "
                        "share of accepted corrections that the authority bound cut.",
                        "The audit's resolution is the rise of energy that passes it with a chance "
                        "of 5% at most, by Hoeffding's bound, over the change that it measured: "
                        "the median. Below 1, an audit is resolved."},
              .label_columns = shown.size()};
  for (const Point& point : runs.points(shown)) {
    const SeedRuns cell = runs.at(shown, point);
    if (!shows_gates(cell, runs)) continue;
    const auto per_run = [&](const std::string& gate) {
      return Entry(gate_total(cell, gate) / count_done(cell), Digits::tenths);
    };
    auto& row = table.rows.emplace_back(labels(point));
    const double at_bound = gate_total(cell, "at_bound") / gate_total(cell, "accepted");
    std::vector<double> audits;
    for (const ObservedRun* run : cell) {
      std::ranges::copy(run->series("audit_resolution"), std::back_inserter(audits));
    }
    const Tensor resolutions = at::tensor(audits);
    for (const Entry& entry :
         {per_run("attempted"), per_run("accepted"), Entry(at_bound, Digits::percent),
          per_run("audit_rejected"), Entry(resolutions.median().item<double>(), Digits::general),
          Entry((resolutions < 1).to(at::kDouble).mean().item<double>(), Digits::percent),
          Entry(count_done(cell))}) {
      row.push_back(with_shortfall(entry, cell));
    }
  }
  return table;
}

Table milestone_table(const TrainingRuns& runs, const AxisNames& shown) {
  std::set<double> steps;
  for (const ObservedRun& run : runs.all()) {
    if (run.series("rel_l2").empty()) continue;
    for (const double step : run.series("step")) {
      if (step >= run.figure("fork")) steps.insert(step);
    }
  }
  Table table{.name = "milestones",
              .title = "Rel-L2 error from the fork on: geometric mean over seeds",
              .header = shown,
              .label_columns = shown.size()};
  if (steps.empty()) return table;
  for (const double step : steps) table.header.push_back(std::format("step {:.0f}", step));
  for (const Point& point : runs.points(shown)) {
    const SeedRuns cell = runs.at(shown, point);
    auto& row = table.rows.emplace_back(labels(point));
    for (const double step : steps) {
      std::vector<double> errors;
      for (const ObservedRun* run : cell) errors.push_back(at_step(*run, "rel_l2", step));
      row.push_back(short_mean(errors, Digits::scientific, cell));
    }
  }
  return table;
}

Table anisotropy_table(const TrainingRuns& runs, const AxisNames& shown) {
  Table table{
      .name = "anisotropy",
      .title = "Anisotropy of Adam's denominator: geometric mean over seeds",
      .header =
          joined(shown, {"max/min at fork", "max/min at end", "p95/p05 at fork", "p95/p05 at end"}),
      .notes = {"Ratios between the entries of sqrt(vhat) + eps: the extremes, and the 95th "
                "and 5th percentiles."},
      .label_columns = shown.size()};
  const auto is_adams = [](const ObservedRun* run) {
    return !run->series("denominator_max_over_min").empty();
  };
  for (const Point& point : runs.points(shown)) {
    const SeedRuns cell = runs.at(shown, point);
    if (std::ranges::none_of(cell, is_adams)) continue;
    auto& row = table.rows.emplace_back(labels(point));
    for (const auto& [name, digits] : {std::pair("denominator_max_over_min", Digits::scientific),
                                       std::pair("denominator_p95_over_p05", Digits::general)}) {
      for (const char* step : {"fork", "steps"}) {
        std::vector<double> ratios;
        for (const ObservedRun* run : cell)
          ratios.push_back(at_step(*run, name, run->figure(step)));
        row.push_back(short_mean(ratios, digits, cell));
      }
    }
  }
  return table;
}

}  // namespace residua
