#include "analysis/training/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/training/pairs.hpp"
#include "core/settings.hpp"

namespace residua {
namespace {

std::string tuned_axis(const StudyResults& study) {
  return Settings(study.report).text("tuned", "");
}

/// NaN unless it is done.
double log_error(const ObservedRun& run) {
  return std::log(run.figure(run.figures.contains("rel_l2") ? "rel_l2" : "estimated_error"));
}

/// One cell's runs, by trial and seed.
std::vector<SeedRuns> trials_at(const TrainingRuns& runs, const AxisNames& axes, const Point& cell,
                                const std::string& tuned) {
  std::vector<SeedRuns> trials;
  for (const Point& trial : runs.points({tuned})) {
    trials.push_back(runs.at(axes, cell, {tuned}, trial));
  }
  return trials;
}

/// The trial with the fewest divergences, and then the least mean log error, on the other seeds
/// that every trial has finished. Among equals it is the first.
std::size_t trial_for(const std::vector<SeedRuns>& trials, std::size_t seed) {
  std::vector<std::size_t> others;
  for (std::size_t s = 0; s < trials.front().size(); ++s) {
    const auto has_finished = [&](const SeedRuns& trial) {
      return TaskStatus{.state = trial[s]->state()}.is_finished();
    };
    if (s != seed && std::ranges::all_of(trials, has_finished)) others.push_back(s);
  }
  const auto on_other_seeds = [&](const SeedRuns& trial) {
    int64_t scored = 0;
    double sum = 0;
    for (const std::size_t s : others) {
      if (std::isnan(log_error(*trial[s]))) continue;
      ++scored;
      sum += log_error(*trial[s]);
    }
    return std::pair(-scored, sum);
  };
  return std::ranges::min_element(trials, {}, on_other_seeds) - trials.begin();
}

}  // namespace

std::vector<bool> chosen_trials(const StudyResults& study) {
  std::vector<bool> is_chosen(study.observations.size(), true);
  const std::string tuned = tuned_axis(study);
  if (tuned.empty()) return is_chosen;
  const TrainingRuns runs(study);
  AxisNames axes = runs.axes();
  std::erase(axes, tuned);
  for (const Point& cell : runs.points(axes)) {
    const std::vector<SeedRuns> trials = trials_at(runs, axes, cell, tuned);
    for (std::size_t seed = 0; seed < trials.front().size(); ++seed) {
      const std::size_t best = trial_for(trials, seed);
      for (std::size_t k = 0; k < trials.size(); ++k) {
        is_chosen[trials[k][seed]->observation - study.observations.data()] = k == best;
      }
    }
  }
  return is_chosen;
}

StudyResults after_tuning(const StudyResults& study) {
  const std::string tuned = tuned_axis(study);
  if (tuned.empty()) return study;
  const std::vector<bool> is_chosen = chosen_trials(study);
  StudyResults kept = study;
  kept.observations.clear();
  for (std::size_t i = 0; i < is_chosen.size(); ++i) {
    if (!is_chosen[i]) continue;
    Value::Table cell = study.observations[i].cell.as<Value::Table>();
    std::erase_if(cell, [&](const auto& entry) { return entry.first == tuned; });
    kept.observations.emplace_back(study.observations[i]).cell = std::move(cell);
  }
  // Each cell's runs must come in the order of the seeds, which the first cell shows.
  std::vector<Value> seeds;
  for (const Observation& run : study.observations) {
    if (std::ranges::count(seeds, run.coordinate("seed")) > 0) break;
    seeds.push_back(run.coordinate("seed"));
  }
  std::ranges::stable_sort(kept.observations, {}, [&](const Observation& run) {
    return std::ranges::find(seeds, run.coordinate("seed"));
  });
  return kept;
}

Table tuning_table(const StudyResults& study, const TrainingRuns& runs, const AxisNames& shown) {
  const std::string tuned = tuned_axis(study);
  Table table{.name = "tuning",
              .title = "Rel-L2 error of each trial: geometric mean over seeds",
              .header = shown,
              .notes = {"In all other tables, each seed has the trial that does best on the other "
                        "seeds. With one seed that is the first."},
              .label_columns = shown.size()};
  if (tuned.empty()) return table;
  for (const Point& trial : runs.points({tuned})) table.header.push_back(name_of({tuned}, trial));
  table.header.emplace_back("taken by each seed");
  for (const Point& cell : runs.points(shown)) {
    const std::vector<SeedRuns> trials = trials_at(runs, shown, cell, tuned);
    std::set<Path> tasks;
    for (const SeedRuns& trial : trials) tasks.insert(trial.front()->observation->files.at("run"));
    if (tasks.size() == 1) continue;
    auto& row = table.rows.emplace_back(labels(cell));
    for (const SeedRuns& trial : trials) {
      const double mean = mean_of({figures_of(trial, "rel_l2")}).value;
      row.push_back(with_shortfall({mean, Digits::scientific}, trial));
    }
    std::vector<std::string> taken;
    taken.reserve(trials.front().size());
    for (std::size_t seed = 0; seed < trials.front().size(); ++seed) {
      taken.push_back(runs.points({tuned})[trial_for(trials, seed)].front());
    }
    row.emplace_back(join(taken));
  }
  return table;
}

}  // namespace residua
