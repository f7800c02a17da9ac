#include "analysis/results/merged_plans.hpp"

#include <algorithm>
#include <unordered_set>

namespace residua {
namespace {

using Keys = std::unordered_set<std::string>;

std::string key_of(const StudyRecord::Observation& observation) {
  std::string key = describe(observation.cell);
  for (const auto& [role, id] : observation.results) key += "\n" + id;
  return key;
}

Keys observations_of(const StudyRecord& study) {
  Keys keys;
  for (const auto& observation : study.observations) keys.insert(key_of(observation));
  return keys;
}

bool holds(const StudyRecord& whole, const StudyRecord& part) {
  const Keys keys = observations_of(whole);
  return std::ranges::all_of(part.observations,
                             [&](const auto& each) { return keys.contains(key_of(each)); });
}

bool differ_only_in_seeds(const StudyRecord& first, const StudyRecord& second) {
  return !first.design.empty() && first.design == second.design && first.report == second.report;
}

void add_seeds(StudyRecord& study, const StudyRecord& more) {
  const Keys known = observations_of(study);
  for (const auto& observation : more.observations) {
    if (!known.contains(key_of(observation))) study.observations.push_back(observation);
  }
  for (const auto& task : more.tasks) {
    if (study.work.emplace(task.id, more.work.at(task.id)).second) study.tasks.push_back(task);
  }
  const std::string_view omitted = "left out of the paper scale";
  if (const std::size_t at = study.summary.find(std::string(omitted) + ":"); at != omitted.npos) {
    study.summary.insert(at + omitted.size(), " before merging");
  }
  // The first line of a summary names the seeds.
  study.summary += "\nmerged with: " + more.summary.substr(0, more.summary.find('\n'));
}

/// Returns whether `later` could join `study`.
bool absorb(StudyRecord& study, const StudyRecord& later) {
  if (study.name != later.name || study.scale != later.scale) return false;
  if (holds(study, later)) return true;
  if (holds(later, study)) {
    study = later;
    return true;
  }
  if (!differ_only_in_seeds(study, later)) return false;
  add_seeds(study, later);
  return true;
}

}  // namespace

std::vector<MergedPlan> merged_plans(const std::vector<StudyFolder>& folders) {
  std::vector<MergedPlan> plans;
  for (std::size_t home = 0; home < folders.size(); ++home) {
    for (StudyRecord& record : folders[home].studies())
      plans.push_back({std::move(record), {home}});
  }
  if (folders.size() == 1) return plans;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    for (std::size_t j = i + 1; j < plans.size(); ++j) {
      if (!absorb(plans[i].record, plans[j].record)) continue;
      std::ranges::copy(plans[j].homes, std::back_inserter(plans[i].homes));
      plans.erase(plans.begin() + j);
      j = i;  // The merged plan may now hold one that was skipped.
    }
  }
  return plans;
}

}  // namespace residua
