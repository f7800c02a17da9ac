#include "apps/study_display.hpp"

#include <format>

namespace residua {

StudyDisplay::StudyDisplay(std::string label, const Plan& plan, const std::vector<TaskNode>& graph)
    : plan_(plan), display_(std::move(label)) {
  for (const TaskNode& task : graph) {
    if (task.is_finished) continue;
    ++task_count_;
    total_cost_ += task.cost;
  }
}

void StudyDisplay::started(std::size_t task, int /*rank*/) { running_[task] = {}; }

void StudyDisplay::progressed(std::size_t task, double share, std::string_view remark) {
  const Task& planned = plan_.tasks()[task];
  cost_done_ += planned.cost * (share - std::exchange(running_.at(task).share, share));
  display_.update(total_cost_ > 0 ? cost_done_ / total_cost_ : 0,
                  std::format("{}{}{} ({} running)", remark, remark.empty() ? "" : "; ",
                              planned.label, running_.size()));
}

void StudyDisplay::finished(std::size_t task, std::string_view remark) {
  ++counts_.computed;
  counts_.diverged += !remark.empty();
  close(task, remark.empty() ? "done" : std::string(remark));
}

void StudyDisplay::failed(std::size_t task, std::string_view cause,
                          const std::vector<std::size_t>& blocked) {
  ++counts_.failed;
  counts_.blocked += std::ssize(blocked);
  close(task, "FAILED");
  display_.note(std::format("error: {}", cause));
  if (!blocked.empty()) display_.note(std::format("  tasks that need it: {}", blocked.size()));
  for (const std::size_t other : blocked) total_cost_ -= plan_.tasks()[other].cost;
}

void StudyDisplay::close(std::size_t task, const std::string& outcome) {
  const Task& planned = plan_.tasks()[task];
  const Running running = running_.extract(task).mapped();
  cost_done_ += planned.cost * (1 - running.share);
  display_.note(std::format("[{}/{}] {}: {} ({})",
                            counts_.computed + counts_.failed + counts_.blocked, task_count_,
                            planned.label, outcome, describe_duration(running.clock.seconds())));
}

}  // namespace residua
