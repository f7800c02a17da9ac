#include "jobs/study/study_status.hpp"

#include <algorithm>

#include "study/attempts.hpp"

namespace residua {
namespace {

/// What is known of a folder's processes, living and dead.
class Activity {
 public:
  explicit Activity(const StudyFolder& folder)
      : folder_(folder),
        attempts_(folder.root()),
        running_(attempts_.running()),
        crash_candidates_(attempts_.crash_candidates()),
        runs_(RunWatch(folder.root()).living()) {}

  const std::map<std::string, RunStatus>& runs() const { return runs_; }

  TaskReport report_on(const StudyRecord::Task& planned) {
    const std::string& id = planned.id;
    TaskReport task{.id = id, .label = planned.label, .status = folder_.status(id)};
    if (task.status.is_finished()) return task;
    if (const auto attempt = running_.find(id); attempt != running_.end()) {
      task.status = {};
      task.process = attempt->second.process;
      const auto run = runs_.find(attempt->second.run);
      if (run != runs_.end() && run->second.tasks.contains(id)) {
        task.progress = run->second.tasks.at(id);
      }
    } else if (crash_candidates_.contains(id)) {
      const RetryPolicy policy = retry_policy(attempts_.crashes(id), folder_.checkpoint_hash(id));
      if (policy.action == RetryPolicy::Action::set_aside) {
        task.status = {.state = TaskState::failed, .cause = policy.cause};
      } else if (task.status.cause.empty()) {
        task.status.cause = policy.cause;
      }
    }
    return task;
  }

 private:
  const StudyFolder& folder_;
  Attempts attempts_;
  std::map<std::string, Attempt> running_;
  std::set<std::string> crash_candidates_;
  std::map<std::string, RunStatus> runs_;
};

/// Blocks a task that waits for a failed or blocked one among those reported so far.
void mark_if_blocked(const StudyStatus& status, const std::vector<std::string>& needs,
                     TaskReport& task) {
  if (task.state() != "pending") return;
  for (const std::string& id : needs) {
    const auto place = status.place_of.find(id);
    if (place == status.place_of.end()) continue;
    const TaskReport& need = status.tasks[place->second];
    if (!need.is_blocked && need.status.state != TaskState::failed) continue;
    task.is_blocked = true;
    task.status.cause = need.is_blocked ? need.status.cause : "it needs " + id + ", which failed";
    return;
  }
}

}  // namespace

StudyStatus study_status(const StudyFolder& folder) {
  StudyStatus status{.studies = folder.studies(), .core_seconds_left = 0};
  Activity activity(folder);
  double longest = 0;
  for (const StudyRecord& study : status.studies) {
    for (const StudyRecord::Task& planned : study.tasks) {
      if (status.place_of.contains(planned.id)) continue;
      TaskReport task = activity.report_on(planned);
      const auto work = study.work.find(task.id);
      if (work != study.work.end()) mark_if_blocked(status, work->second.needs, task);
      if (task.status.state == TaskState::pending && !task.is_blocked) {
        const RunStatus::TaskProgress progress = task.progress.value_or(RunStatus::TaskProgress{});
        longest = std::max(longest, progress.seconds_left().value_or(0));
        if (work == study.work.end()) status.core_seconds_left.reset();
        if (status.core_seconds_left) {
          *status.core_seconds_left += work->second.cost * (1 - progress.share);
        }
      }
      status.place_of.emplace(task.id, status.tasks.size());
      status.tasks.push_back(std::move(task));
    }
  }

  double pace = 0;
  for (const auto& [name, run_status] : activity.runs()) {
    status.ranks += run_status.ranks;
    pace += run_status.pace;
  }
  if (pace > 0 && status.core_seconds_left) {
    status.seconds_left = std::max(longest, *status.core_seconds_left / pace);
  }
  return status;
}

}  // namespace residua
