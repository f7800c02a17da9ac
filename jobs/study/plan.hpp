#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "jobs/study/task.hpp"
#include "study/folder.hpp"

namespace residua {

/// The error of a task that finds other contents in a file than those in its identity.
InputError changed_input(const Path& path);

/// The tasks of one or more studies, each after those that it needs. Planning is deterministic, so
/// every rank makes the same plan, and takes time linear in the number of tasks.
class Plan {
 public:
  /// `solver_options` are the PETSc options in force, as {"-ts_rtol 1e-8"}. They can change any
  /// number, so they are part of every identity.
  explicit Plan(std::vector<std::string> solver_options = {});

  /// Opens the study to which the next four calls add.
  void begin_study(std::string name, std::string kind, std::string scale);

  /// Gives the study's main settings, for people, and whatever its section of the report needs.
  void describe_study(std::string summary, Value report = Value::Table{});

  /// As StudyRecord::design.
  void set_design(std::string design) { open_study().design = std::move(design); }

  /// A task with the identity of an earlier one is that one.
  TaskIndex add(Task task);

  /// Declares one observation for the report: its coordinates ({problem, train.method, seed}, or
  /// {library, stratum}) and the tasks whose files hold it, by role ({"run", i}, or {"ranking", i},
  /// {"truth", j}).
  void report(Value cell, const std::vector<std::pair<std::string, TaskIndex>>& results);

  const std::vector<std::string>& solver_options() const { return solver_options_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  /// A task's kind and 20 digits of its identity: "training-3fa2c0d41b7e95a86c10".
  const std::string& id(TaskIndex task) const { return ids_.at(task); }
  const std::vector<StudyRecord>& studies() const { return studies_; }

  /// Throws if a file that the task reads was rewritten since planning: its result would then be
  /// stored under the identity of other contents.
  void require_unchanged_inputs(TaskIndex task) const;

 private:
  struct Input {
    std::filesystem::file_time_type written;
    std::string checksum;
  };

  std::string identify(const Task& task);
  StudyRecord& open_study();

  std::vector<std::string> solver_options_;
  std::vector<Task> tasks_;
  std::vector<std::string> ids_;
  std::unordered_map<std::string, TaskIndex> by_id_;
  std::map<Path, Input> inputs_;
  std::vector<StudyRecord> studies_;
  std::unordered_set<TaskIndex> in_open_study_;
};

}  // namespace residua
