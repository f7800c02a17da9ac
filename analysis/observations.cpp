#include "analysis/observations.hpp"

#include <format>
#include <stdexcept>
#include <unordered_map>

#include "core/error.hpp"

namespace residua {

const Value& Observation::coordinate(const std::string& axis) const {
  for (const auto& [name, value] : cell.as<Value::Table>()) {
    if (name == axis) return value;
  }
  throw std::out_of_range("the study has no axis `" + axis + "`");
}

std::vector<StudyResults> read_studies(const Path& folder) {
  const StudyFolder results(folder);
  std::unordered_map<std::string, TaskStatus> statuses;
  std::vector<StudyResults> studies;
  for (const StudyRecord& record : results.studies()) {
    StudyResults study{.name = record.name,
                       .kind = record.kind,
                       .scale = record.scale,
                       .variant = variant_of(record),
                       .summary = record.summary,
                       .report = record.report};
    for (const auto& planned : record.observations) {
      Observation observation{.cell = planned.cell, .state = TaskState::done};
      for (const auto& [role, id] : planned.results) {
        if (!statuses.contains(id)) statuses.emplace(id, results.status(id));
        if (const TaskStatus& status = statuses.at(id); status.state > observation.state) {
          observation.state = status.state;
          observation.cause = status.cause;
        }
        observation.files[role] = results.result(id);
      }
      study.observations.push_back(std::move(observation));
    }
    studies.push_back(std::move(study));
  }
  return studies;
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

}  // namespace residua
