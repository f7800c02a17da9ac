#include "analysis/training/pairs.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace residua {
namespace {

/// Ratios this close to 1 are a match.
constexpr double match_margin = 0.05;

}  // namespace

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Entry> labels(const Point& first, const Point& second) {
  const Point both = joined(first, second);
  return {both.begin(), both.end()};
}

std::string name_of(const AxisNames& axes, const Point& point) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < point.size(); ++i) {
    const std::string& value = point[i];
    const bool is_word = !value.empty() && std::isalpha(static_cast<unsigned char>(value[0])) &&
                         value != "true" && value != "false";
    parts.push_back(is_word ? value : axes[i] + " " + value);
  }
  return join(parts);
}

Estimate mean_of(const SeedGrid& figures) { return geometric_mean(figures, RandomStream(0)); }

Entry mean_entry(const Estimate& mean, const SeedGrid& figures, Digits digits) {
  const auto count = [](const std::vector<double>& seeds) -> std::size_t {
    return std::ranges::count_if(seeds, [](double x) { return !std::isnan(x); });
  };
  Entry entry(mean, digits);
  if (std::isnan(mean.low) || std::ranges::count_if(figures, count) > 1) return entry;
  const std::vector<double>& seeds = *std::ranges::find_if(figures, count);
  if (count(seeds) >= fewest_seeds_for_interval) return entry;
  std::vector<std::string> shown;
  shown.reserve(seeds.size());
  for (const double figure : seeds) shown.push_back(rounded(figure, digits));
  entry.seeds = join(shown, " ");
  entry.text = rounded(mean.value, digits) + " {" + entry.seeds + "}";
  return entry;
}

std::vector<double> figures_of(const SeedRuns& runs, const std::string& name) {
  std::vector<double> figures;
  for (const ObservedRun* run : runs) figures.push_back(run->figure(name));
  return figures;
}

double gate_total(const SeedRuns& runs, const std::string& gate) {
  double sum = 0;
  for (const double count : figures_of(runs, "gates/" + gate)) {
    if (!std::isnan(count)) sum += count;
  }
  return sum;
}

Entry gate_rate(const SeedRuns& runs, const std::string& gate) {
  const double share = gate_total(runs, gate) / gate_total(runs, "attempted");
  return with_shortfall({share, Digits::percent}, runs);
}

bool has_gates(const TrainingRuns& runs) {
  return std::ranges::any_of(
      runs.all(), [](const ObservedRun& run) { return run.figure("gates/attempted") > 0; });
}

Entry with_shortfall(Entry entry, const SeedRuns& runs) {
  Tally tally;
  for (const ObservedRun* run : runs) tally.add(run->state());
  entry.remark = tally.shortfall();
  return entry;
}

std::vector<double> RunPairs::ratios(const std::string& name) const {
  std::vector<double> figures = figures_of(arm, name);
  for (std::size_t s = 0; s < figures.size(); ++s) figures[s] /= baseline[s]->figure(name);
  return figures;
}

double RunPairs::error_ratio() const {
  return geometric_mean({ratios("rel_l2")}, RandomStream(0), /*replicates=*/0).value;
}

int RunPairs::excess_divergence() const {
  int excess = 0;
  for (std::size_t s = 0; s < arm.size(); ++s) {
    const auto states = std::pair(arm[s]->state(), baseline[s]->state());
    excess += states == std::pair(TaskState::diverged, TaskState::done);
    excess -= states == std::pair(TaskState::done, TaskState::diverged);
  }
  return excess;
}

std::string RunPairs::outcome() const {
  // A mean over the surviving pairs would favour the side that diverges, so divergence comes
  // first.
  if (const int excess = excess_divergence(); excess != 0)
    return excess > 0 ? "degrade" : "improve";
  const double ratio = error_ratio();
  if (std::isnan(ratio)) return "-";
  if (std::abs(ratio - 1) <= match_margin) return "match";
  return ratio > 1 ? "degrade" : "improve";
}

SeedRuns runs_in(const std::vector<RunPairs>& configurations) {
  SeedRuns all;
  for (const RunPairs& pairs : configurations) {
    for (const SeedRuns& side : {pairs.arm, pairs.baseline}) {
      all.insert(all.end(), side.begin(), side.end());
    }
  }
  return all;
}

SeedGrid ratio_grid(const std::vector<RunPairs>& configurations, const std::string& name) {
  SeedGrid grid;
  for (const RunPairs& pairs : configurations) grid.push_back(pairs.ratios(name));
  return grid;
}

Entry ratio_entry(const std::vector<RunPairs>& configurations, const std::string& name) {
  const SeedGrid ratios = ratio_grid(configurations, name);
  return with_shortfall(mean_entry(mean_of(ratios), ratios, Digits::general),
                        runs_in(configurations));
}

ArmComparison::ArmComparison(const TrainingRuns& runs, AxisNames shown, const Value& baseline)
    : runs_(runs), configuration_axes_(std::move(shown)) {
  for (const auto& [axis, value] : baseline.as<Value::Table>()) {
    arm_axes_.push_back(axis);
    base_.push_back(describe(value));
    std::erase(configuration_axes_, axis);
  }
}

std::vector<Point> ArmComparison::arms() const {
  std::vector<Point> points = runs_.points(arm_axes_);
  std::erase(points, base_);
  return points;
}

std::vector<RunPairs> ArmComparison::pairs(const Point& arm, const AxisNames& axes,
                                           const Point& point) const {
  AxisNames free = configuration_axes_;
  for (const std::string& axis : axes) std::erase(free, axis);
  const AxisNames all = joined(axes, free);
  std::vector<RunPairs> configurations;
  std::set<std::pair<Path, Path>> seen;
  const auto task_of = [](const SeedRuns& seeds) {
    return seeds.front()->observation->files.at("run").stem();
  };
  for (const Point& rest : runs_.points(free)) {
    const Point configuration = joined(point, rest);
    RunPairs pairs{.arm = runs_.at(all, configuration, arm_axes_, arm),
                   .baseline = runs_.at(all, configuration, arm_axes_, base_)};
    if (seen.emplace(task_of(pairs.arm), task_of(pairs.baseline)).second) {
      configurations.push_back(std::move(pairs));
    }
  }
  return configurations;
}

}  // namespace residua
