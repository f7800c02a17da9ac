#include "analysis/training/shown_runs.hpp"

#include <algorithm>
#include <format>

#include "analysis/training/pairs.hpp"
#include "analysis/training/tuning.hpp"

namespace residua {
namespace {

constexpr std::size_t most_runs = 24;
constexpr std::size_t most_figures = 12;

using Observations = std::vector<const Observation*>;

std::string name_at(const Observation& run, const AxisNames& axes) {
  Point point;
  for (const std::string& axis : axes) point.push_back(describe(run.coordinate(axis)));
  return name_of(axes, point);
}

ShownRuns shown_together(const Observations& runs) {
  AxisNames common;
  AxisNames varying;
  for (const auto& [axis, value] : runs.front()->cell.as<Value::Table>()) {
    const auto differs = [&](const Observation* run) { return run->coordinate(axis) != value; };
    (std::ranges::any_of(runs, differs) ? varying : common).push_back(axis);
  }
  ShownRuns shown{.reference = runs.front()->reference, .title = name_at(*runs.front(), common)};
  for (const Observation* run : std::span(runs).first(std::min(runs.size(), most_runs))) {
    shown.runs.emplace_back(name_at(*run, varying), run);
  }
  if (runs.size() > most_runs) {
    shown.title += std::format(", the first {} of {} runs", most_runs, runs.size());
  }
  return shown;
}

}  // namespace

std::vector<ShownRuns> runs_to_show(const StudyResults& study) {
  std::vector<Observations> groups;
  std::map<Path, std::size_t> by_reference;
  const std::vector<bool> is_chosen = chosen_trials(study);
  for (const Observation& run : study.observations) {
    if (run.reference.empty() || !is_chosen[&run - study.observations.data()]) continue;
    if (run.coordinate("seed") != study.observations.front().coordinate("seed")) continue;
    const auto [entry, is_new] = by_reference.try_emplace(run.reference.stem(), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&run);
  }
  std::vector<ShownRuns> figures;
  figures.reserve(groups.size());
  for (const Observations& runs : groups) figures.push_back(shown_together(runs));
  std::erase_if(figures, [](const ShownRuns& shown) {
    return std::ranges::none_of(
        shown.runs, [](const auto& run) { return run.second->state == TaskState::done; });
  });
  if (const std::size_t count = figures.size(); count > most_figures) {
    figures.resize(most_figures);
    figures.back().title +=
        std::format("; {} more such figures are not drawn", count - most_figures);
  }
  return figures;
}

}  // namespace residua
