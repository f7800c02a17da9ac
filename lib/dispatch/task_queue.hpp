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
  bool is_suspect = false;
};

/// Which task to start next. Among those whose needs are met, it is the one that heads the longest
/// remaining path,
///
///     path(i) = cost(i) + max over the dependants j of i of path(j),
///
/// and among equals the earliest. Emptying the queue takes O(n log n + edges).
///
/// Suspects wait until nothing else runs or can start, so that all other work is safe from them.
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
  /// Takes back a suspect as an ordinary task, which carries on once no suspect waits.
  void acquit(std::size_t task);

  std::size_t running() const { return running_; }
  /// Whether nothing is running and nothing more can start.
  bool is_over() const {
    return running_ == 0 && ready_.empty() && suspects_.empty() && acquitted_.empty();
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
  std::vector<bool> is_suspect_;
  std::priority_queue<Ready> ready_;
  std::priority_queue<Ready> suspects_;
  std::vector<std::size_t> acquitted_;
  std::size_t running_ = 0;
  bool is_suspect_running_ = false;
};

}  // namespace residua
