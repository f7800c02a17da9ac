#pragma once

#include <cstddef>
#include <optional>
#include <queue>
#include <vector>

namespace residua {

/// All that scheduling knows of a task.
struct TaskNode {
  /// Positions of tasks that must finish first, all before this one.
  std::vector<std::size_t> needs{};
  double cost = 1;
  bool is_finished = false;
  /// Whether it may have crashed the program, and so must have no other task beside it.
  bool runs_alone = false;
  /// Whether its job must hold a GPU.
  bool needs_gpu = false;
};

/// Which task to start next. Among those whose needs are met, it is the one that heads the longest
/// remaining path,
///
///     path(i) = cost(i) + max over the dependants j of i of path(j),
///
/// and among equals the earliest. Emptying the queue takes O(n log n + edges).
///
/// Tasks that run alone wait until nothing else runs or can start, so a crash loses no other work.
class TaskQueue {
 public:
  explicit TaskQueue(const std::vector<TaskNode>& tasks = {});

  /// Hands out a task, if one can start now.
  std::optional<std::size_t> take();
  void finish(std::size_t task);
  /// Returns the tasks that, as of this failure, can never start.
  std::vector<std::size_t> fail(std::size_t task);

  /// Takes back any task that did not start. It is not handed out until it is offered again.
  void withhold();
  void offer(std::size_t task);
  /// Takes back a task that ran alone as an ordinary one. It carries on once no isolated task
  /// waits.
  void end_isolation(std::size_t task);

  std::size_t running() const { return running_; }
  /// Whether nothing is running and nothing more can start.
  bool is_over() const {
    return running_ == 0 && ready_.empty() && isolated_.empty() && released_.empty();
  }

 private:
  struct Ready {
    double path;
    std::size_t task;
    bool operator<(const Ready& other) const {
      return path < other.path || (path == other.path && task > other.task);
    }
  };

  void end_turn();

  std::vector<std::vector<std::size_t>> dependants_;
  std::vector<std::size_t> unmet_;
  std::vector<double> path_;
  std::vector<bool> is_blocked_;
  std::vector<bool> runs_alone_;
  std::priority_queue<Ready> ready_;
  std::priority_queue<Ready> isolated_;
  std::vector<std::size_t> released_;
  std::size_t running_ = 0;
  bool is_isolated_running_ = false;
};

}  // namespace residua
