#include "analysis/results/observations.hpp"

#include <format>
#include <stdexcept>
#include <unordered_map>

#include "analysis/results/merged_plans.hpp"
#include "core/error.hpp"

namespace residua {
namespace {

struct FoundTask {
  TaskStatus status;
  Path file;
};

/// Looks for tasks' results in several folders, and opens each file once.
class TaskFinder {
 public:
  explicit TaskFinder(const std::vector<Path>& roots)
      : folders_(roots.begin(), roots.end()), statuses_(roots.size()) {}

  const std::vector<StudyFolder>& folders() const { return folders_; }

  /// The first finished result, or else the first failure, trying `homes` before other folders.
  FoundTask find(const std::string& id, std::vector<std::size_t> homes) {
    for (std::size_t k = 0; k < folders_.size(); ++k) homes.push_back(k);
    std::size_t chosen = homes.front();
    for (const std::size_t k : homes) {
      const TaskStatus& found = status(k, id);
      if (found.is_finished()) return {found, folders_[k].result(id)};
      if (found.state > status(chosen, id).state) chosen = k;
    }
    return {status(chosen, id), folders_[chosen].result(id)};
  }

 private:
  const TaskStatus& status(std::size_t folder, const std::string& id) {
    const auto [entry, is_new] = statuses_[folder].try_emplace(id);
    if (is_new) entry->second = folders_[folder].status(id);
    return entry->second;
  }

  std::vector<StudyFolder> folders_;
  std::vector<std::unordered_map<std::string, TaskStatus>> statuses_;
};

Observation observe(const StudyRecord::Observation& planned, const MergedPlan& plan,
                    TaskFinder& finder) {
  Observation observation{.cell = planned.cell, .state = TaskState::done};
  for (const auto& [role, id] : planned.results) {
    const auto [status, file] = finder.find(id, plan.homes);
    if (status.state > observation.state) {
      observation.state = status.state;
      observation.cause = status.cause;
    }
    observation.files[role] = file;
    if (role != "run" || !plan.record.work.contains(id)) continue;
    for (const std::string& need : plan.record.work.at(id).needs) {
      if (!need.starts_with("reference-")) continue;
      const FoundTask reference = finder.find(need, plan.homes);
      if (reference.status.is_finished()) observation.reference = reference.file;
    }
  }
  return observation;
}

}  // namespace

const Value& Observation::coordinate(const std::string& axis) const {
  for (const auto& [name, value] : cell.as<Value::Table>()) {
    if (name == axis) return value;
  }
  throw std::out_of_range("the study has no axis `" + axis + "`");
}

std::vector<StudyResults> read_studies(const std::vector<Path>& folders) {
  TaskFinder finder(folders);
  std::vector<StudyResults> studies;
  for (const MergedPlan& plan : merged_plans(finder.folders())) {
    const StudyRecord& record = plan.record;
    StudyResults study{.name = record.name,
                       .kind = record.kind,
                       .scale = record.scale,
                       .variant = variant_of(record),
                       .summary = record.summary,
                       .report = record.report};
    for (const auto& planned : record.observations) {
      study.observations.push_back(observe(planned, plan, finder));
    }
    studies.push_back(std::move(study));
  }
  return studies;
}

Tally tally_of(const StudyResults& study) {
  Tally tally;
  for (const Observation& observation : study.observations) tally.add(observation.state);
  return tally;
}

void Tally::add(TaskState state) {
  done += state == TaskState::done;
  diverged += state == TaskState::diverged;
  failed += state == TaskState::failed;
  missing += state == TaskState::pending;
}

std::string Tally::shortfall() const {
  std::vector<std::string> parts;
  if (diverged > 0) parts.push_back(std::format("{} diverged", diverged));
  if (failed > 0) parts.push_back(std::format("{} failed", failed));
  if (missing > 0) parts.push_back(std::format("{} missing", missing));
  return join(parts);
}

std::string Tally::sentence() const {
  const std::string text = std::format("{} of {} results are done", done, total());
  return done < total() ? text + "; " + shortfall() : text;
}

}  // namespace residua
