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
        troubled_(attempts_.troubled()),
        runs_(RunWatch(folder.root()).living()) {}

  const std::map<std::string, Pulse>& runs() const { return runs_; }

  TaskReport survey(const StudyRecord::Task& planned) {
    const std::string& id = planned.id;
    TaskReport task{.id = id, .label = planned.label, .status = folder_.status(id)};
    if (task.status.is_finished()) return task;
    if (const auto attempt = running_.find(id); attempt != running_.end()) {
      task.status = {};
      task.process = attempt->second.process;
      const auto run = runs_.find(attempt->second.run);
      if (run != runs_.end() && run->second.tasks.contains(id)) {
        task.headway = run->second.tasks.at(id);
      }
    } else if (troubled_.contains(id)) {
      const Judgement verdict = verdict_on(attempts_.deaths(id), folder_.checkpoint_hash(id));
      if (verdict.standing == Judgement::Standing::set_aside) {
        task.status = {.state = TaskState::failed, .cause = verdict.cause};
      } else if (task.status.cause.empty()) {
        task.status.cause = verdict.cause;
      }
    }
    return task;
  }

 private:
  const StudyFolder& folder_;
  Attempts attempts_;
  std::map<std::string, Attempt> running_;
  std::set<std::string> troubled_;
  std::map<std::string, Pulse> runs_;
};

/// Blocks a task that waits for a failed or blocked one among those surveyed so far.
void note_obstacle(const StudyStatus& survey, const std::vector<std::string>& needs,
                   TaskReport& task) {
  if (task.state() != "pending") return;
  for (const std::string& id : needs) {
    const auto place = survey.place_of.find(id);
    if (place == survey.place_of.end()) continue;
    const TaskReport& need = survey.tasks[place->second];
    if (!need.is_blocked && need.status.state != TaskState::failed) continue;
    task.is_blocked = true;
    task.status.cause = need.is_blocked ? need.status.cause : "it needs " + id + ", which failed";
    return;
  }
}

}  // namespace

StudyStatus study_status(const StudyFolder& folder) {
  StudyStatus survey{.studies = folder.studies(), .core_seconds_left = 0};
  Activity activity(folder);
  double longest = 0;
  for (const StudyRecord& study : survey.studies) {
    for (const StudyRecord::Task& planned : study.tasks) {
      if (survey.place_of.contains(planned.id)) continue;
      TaskReport task = activity.survey(planned);
      const auto work = study.work.find(task.id);
      if (work != study.work.end()) note_obstacle(survey, work->second.needs, task);
      if (task.status.state == TaskState::pending && !task.is_blocked) {
        const Pulse::Headway headway = task.headway.value_or(Pulse::Headway{});
        longest = std::max(longest, headway.seconds_left().value_or(0));
        if (work == study.work.end()) survey.core_seconds_left.reset();
        if (survey.core_seconds_left) {
          *survey.core_seconds_left += work->second.cost * (1 - headway.share);
        }
      }
      survey.place_of.emplace(task.id, survey.tasks.size());
      survey.tasks.push_back(std::move(task));
    }
  }

  double pace = 0;
  for (const auto& [name, pulse] : activity.runs()) {
    survey.ranks += pulse.ranks;
    pace += pulse.pace;
  }
  if (pace > 0 && survey.core_seconds_left) {
    survey.seconds_left = std::max(longest, *survey.core_seconds_left / pace);
  }
  return survey;
}

}  // namespace residua
