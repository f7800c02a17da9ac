#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "study/folder.hpp"
#include "study/heartbeat.hpp"

namespace residua {

/// One task's state, from the folder's files.
struct TaskReport {
  std::string id{};
  std::string label{};
  /// A running task is pending here, and one that is set aside has failed.
  TaskStatus status{};
  /// The process that is at work on it, and its last reported progress.
  std::optional<ProcessId> process{};
  std::optional<RunStatus::TaskProgress> progress{};
  /// Whether it needs, directly or not, a task that failed.
  bool is_blocked = false;

  /// "done", "diverged", "running", "failed" or "pending".
  std::string state() const { return process ? "running" : describe(status.state); }
};

/// A study folder at one moment.
struct StudyStatus {
  std::vector<StudyRecord> studies{};
  /// Each once, though studies may share them.
  std::vector<TaskReport> tasks{};
  std::unordered_map<std::string, std::size_t> place_of{};
  /// Of all living runs.
  int64_t ranks = 0;
  /// The rough cost of the tasks that can still finish. Earlier releases recorded no costs.
  std::optional<double> core_seconds_left{};
  /// That cost at the living runs' pace, or the time that a running task needs if that is longer.
  std::optional<double> seconds_left{};
};

/// Changes nothing, and takes time linear in the number of tasks. Throws InputError if the folder
/// holds no study.
StudyStatus study_status(const StudyFolder& folder);

}  // namespace residua
