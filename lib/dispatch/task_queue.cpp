#include "dispatch/task_queue.hpp"

#include <algorithm>
#include <stdexcept>

namespace residua {

TaskQueue::TaskQueue(const std::vector<TaskNode>& tasks)
    : dependants_(tasks.size()),
      unmet_(tasks.size()),
      path_(tasks.size()),
      is_blocked_(tasks.size()) {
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
    if (unmet_[i] == 0) ready_.push({.path = path_[i], .task = i});
  }
}

std::optional<std::size_t> TaskQueue::take() {
  if (ready_.empty()) return std::nullopt;
  const std::size_t task = ready_.top().task;
  ready_.pop();
  ++running_;
  return task;
}

void TaskQueue::finish(std::size_t task) {
  --running_;
  for (const std::size_t dependant : dependants_.at(task)) {
    if (--unmet_[dependant] == 0) ready_.push({.path = path_[dependant], .task = dependant});
  }
}

std::vector<std::size_t> TaskQueue::fail(std::size_t task) {
  --running_;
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
