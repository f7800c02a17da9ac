#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// What was planned, kept beside the results so that missing ones can be counted.
struct StudyRecord {
  struct Task {
    std::string id{};
    std::string label{};
  };
  struct Effort {
    /// Rough seconds on one core.
    double cost = 1;
    /// The identities of the tasks that must finish first.
    std::vector<std::string> needs{};
  };
  struct Observation {
    /// Its coordinates, a table whose keys are literal: {problem, train.method, seed}.
    Value cell{};
    /// The identities of the tasks that hold it, by role.
    std::vector<std::pair<std::string, std::string>> results{};
  };

  std::string name{};
  std::string kind{};
  std::string scale{};
  /// The main settings, for people.
  std::string summary{};
  /// What this kind's section of the report needs to know.
  Value report = Value::Table{};
  std::vector<Task> tasks{};
  std::vector<Observation> observations{};
  /// By a task's identity. The records of earlier releases have none.
  std::unordered_map<std::string, Effort> work{};
  /// Equal for the plans of a study that differ in nothing but seeds. Empty in earlier releases.
  std::string design{};
};

/// Eight digits that tell apart the plans of one study: they change with its tasks.
std::string variant_of(const StudyRecord& study);

/// Ordered from best to worst.
enum class TaskState { done, diverged, pending, failed };

std::string describe(TaskState state);

struct TaskStatus {
  TaskState state = TaskState::pending;
  std::string result_hash{};  ///< Empty unless finished.
  std::string cause{};        ///< Why it diverged or failed.

  bool is_finished() const { return state == TaskState::done || state == TaskState::diverged; }
};

/// The output folder of any number of studies:
///
///     tasks/ID.h5                         a finished task, which names itself in `task_id`
///     checkpoints/ID.h5                   the progress of a task that is not finished
///     failures/ID.txt                     why a task failed when last tried
///     studies/NAME-SCALE-VARIANT.json     a StudyRecord
///
/// Every file has one writer and appears whole. Attempts and Heartbeat keep further files here.
class StudyFolder {
 public:
  explicit StudyFolder(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path result(const std::string& id) const;
  /// Storing the task's result removes it.
  Path checkpoint(const std::string& id) const;
  /// It changes whenever a task has saved progress. Empty without a checkpoint. Calls HDF5.
  std::string checkpoint_hash(const std::string& id) const;
  Path record(const StudyRecord& study) const;

  /// A result that is damaged, is not that task's, or was made with another calibration than the
  /// folder holds, counts for nothing. Calls HDF5.
  TaskStatus status(const std::string& id) const;

  /// Has `write` make a result at the path that it is given, then signs it and moves it into place.
  /// A damaged or foreign file in that place, or in the checkpoint's, is kept under another name.
  /// Calls HDF5.
  void store(const std::string& id, const std::function<void(const Path&)>& write) const;
  /// The same for a result that rests on the task `calibration`. It counts only while that task's
  /// result has the attribute `measurement` that it has now.
  void store_calibrated(const std::string& id, const std::string& calibration,
                        const std::function<void(const Path&)>& write) const;
  void store_failure(const std::string& id, const std::string& cause) const;
  void forget_failure(const std::string& id) const;

  /// Throws InputError if the folder cannot be written.
  void store(const StudyRecord& study) const;

  /// The studies planned here, oldest first. A plan is left out once a later one, of the same name
  /// and scale, covers every observation of it that was ever tried, as after adding seeds.
  /// Throws InputError if there is none.
  std::vector<StudyRecord> studies() const;

 private:
  Path failure(const std::string& id) const;
  /// Empty unless the task has a valid result that holds one.
  std::string measurement(const std::string& id) const;
  bool is_superseded(const StudyRecord& earlier, const StudyRecord& later) const;

  Path root_;
};

/// `text` reduced to what is safe in a file's name.
std::string file_stem(const std::string& text);

}  // namespace residua
