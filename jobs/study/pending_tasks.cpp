#include "jobs/study/pending_tasks.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "jobs/study/execute.hpp"
#include "study/attempts.hpp"

namespace residua {

std::vector<bool> read_task_list(const Path& file, const Plan& plan) {
  std::unordered_map<std::string_view, TaskIndex> by_id;
  for (TaskIndex i = 0; i < plan.tasks().size(); ++i) by_id.emplace(plan.id(i), i);
  std::vector<bool> is_listed(plan.tasks().size());
  std::istringstream lines(read_text(file));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::istringstream words(line);
    for (std::string id; words >> id;) {
      if (!by_id.contains(id)) {
        throw InputError(
            {.file = file,
             .place = std::format("line {}", number),
             .cause = std::format("`{:.60}` is no task of this study", id),
             .remedy = "list IDs as --dry-run shows them; if the study, its files or residua "
                       "changed after `residua submit`, submit again"});
      }
      is_listed[by_id.at(id)] = true;
    }
  }
  return is_listed;
}

PendingTasks pending_tasks(const Plan& plan, const StudyFolder& folder,
                           const std::vector<bool>& is_chosen) {
  const std::size_t count = plan.tasks().size();
  PendingTasks pending{.graph = graph_of(plan, std::vector(count, TaskState::done))};
  std::vector<std::optional<TaskState>> states(count);
  const auto is_finished = [&](TaskIndex i) {
    if (!states[i]) states[i] = folder.status(plan.id(i)).state;
    return TaskStatus{.state = *states[i]}.is_finished();
  };
  const auto will_be_there = [&](TaskIndex i) {
    return !pending.graph[i].is_finished || is_finished(i);
  };
  for (TaskIndex i = 0; i < count; ++i) {
    if (!is_chosen[i]) continue;
    ++pending.chosen;
    if (is_finished(i)) {
      ++pending.skipped;
      pending.diverged += states[i] == TaskState::diverged;
    } else if (std::ranges::all_of(pending.graph[i].needs, will_be_there)) {
      pending.graph[i].is_finished = false;
    } else {
      pending.unstartable.push_back(i);
    }
  }
  return pending;
}

CrashedTasks find_crashed_tasks(const Plan& plan, const StudyFolder& folder, bool resets,
                                std::vector<TaskNode>& graph) {
  Attempts attempts(folder.root());
  const std::set<std::string> crash_candidates = attempts.crash_candidates();
  CrashedTasks crashed;
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    const std::string& id = plan.id(i);
    if (graph[i].is_finished || !crash_candidates.contains(id)) continue;
    if (resets) attempts.forget_crashes(id);
    const std::string checkpoint = folder.checkpoint_hash(id);
    const RetryPolicy policy = retry_policy(attempts.crashes(id), checkpoint);
    if (policy.action == RetryPolicy::Action::run) continue;
    graph[i].runs_alone = policy.action == RetryPolicy::Action::run_alone;
    crashed[i] = {.policy = policy, .checkpoint = checkpoint};
  }
  return crashed;
}

}  // namespace residua
