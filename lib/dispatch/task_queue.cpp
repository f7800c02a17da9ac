#include "dispatch/task_queue.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace residua {

TaskQueue::TaskQueue(const std::vector<TaskNode>& tasks)
    : dependants_(tasks.size()),
      unmet_(tasks.size()),
      path_(tasks.size()),
      is_blocked_(tasks.size()),
      runs_alone_(tasks.size()) {
  // Backwards, so that a task's dependants are all known when it is reached.
  for (std::size_t i = tasks.size(); i-- > 0;) {
    if (tasks[i].is_finished) continue;
    for (const std::size_t dependant : dependants_[i]) {
      path_[i] = std::max(path_[i], path_[dependant]);
    }
    path_[i] += tasks[i].cost;
    for (const std::size_t need : tasks[i].needs) {
      if (need >= i) throw std::invalid_argument("a task must come after those that it needs");
      if (tasks[need].is_finished) continue;
      dependants_[need].push_back(i);
      ++unmet_[i];
    }
    runs_alone_[i] = tasks[i].runs_alone;
    if (unmet_[i] == 0) offer(i);
  }
}

std::optional<std::size_t> TaskQueue::take() {
  if (is_isolated_running_) return std::nullopt;
  if (isolated_.empty()) {
    for (const std::size_t task : std::exchange(released_, {})) offer(task);
  }
  auto& waiting = ready_.empty() && running_ == 0 ? isolated_ : ready_;
  if (waiting.empty()) return std::nullopt;
  const std::size_t task = waiting.top().task;
  waiting.pop();
  ++running_;
  is_isolated_running_ = runs_alone_[task];
  return task;
}

void TaskQueue::end_turn() {
  --running_;
  is_isolated_running_ = false;
}

void TaskQueue::withhold() { end_turn(); }

void TaskQueue::offer(std::size_t task) {
  (runs_alone_.at(task) ? isolated_ : ready_).push({.path = path_[task], .task = task});
}

void TaskQueue::end_isolation(std::size_t task) {
  end_turn();
  runs_alone_.at(task) = false;
  released_.push_back(task);
}

void TaskQueue::finish(std::size_t task) {
  end_turn();
  for (const std::size_t dependant : dependants_.at(task)) {
    if (--unmet_[dependant] == 0) offer(dependant);
  }
}

std::vector<std::size_t> TaskQueue::fail(std::size_t task) {
  end_turn();
  std::vector<std::size_t> reached{task};
  for (std::size_t k = 0; k < reached.size(); ++k) {
    for (const std::size_t dependant : dependants_.at(reached[k])) {
      if (!is_blocked_[dependant]) reached.push_back(dependant);
      is_blocked_[dependant] = true;
    }
  }
  reached.erase(reached.begin());
  return reached;
}

}  // namespace residua
