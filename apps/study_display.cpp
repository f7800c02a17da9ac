#include "apps/study_display.hpp"

#include <format>

#include "analysis/report/table.hpp"
#include "jobs/study/worker.hpp"

namespace residua {

std::string describe_studies(const Plan& plan) {
  std::string text;
  for (const StudyRecord& study : plan.studies()) {
    text += std::format("{}: {} study at {} scale\n{}", study.name, study.kind, study.scale,
                        wrapped(study.summary, "  "));
  }
  return text;
}

StudyDisplay::StudyDisplay(std::string label, const Plan& plan, const std::vector<TaskNode>& graph)
    : plan_(plan), display_(std::move(label)) {
  for (const TaskNode& task : graph) {
    if (task.is_finished) continue;
    ++task_count_;
    total_cost_ += task.cost;
  }
}

void StudyDisplay::started(std::size_t task, int /*rank*/) {
  const std::scoped_lock lock(mutex_);
  running_[task] = {};
}

void StudyDisplay::progressed(std::size_t task, double share, std::string_view remark) {
  const std::scoped_lock lock(mutex_);
  const Task& planned = plan_.tasks()[task];
  Running& running = running_.at(task);
  cost_done_ += planned.cost * (share - running.progress.share);
  running.progress = {.share = share, .seconds = running.clock.seconds()};
  display_.update(total_cost_ > 0 ? cost_done_ / total_cost_ : 0,
                  std::format("{}{}{} ({} running)", remark, remark.empty() ? "" : "; ",
                              planned.label, running_.size()));
}

void StudyDisplay::finished(std::size_t task, std::string_view remark) {
  const std::scoped_lock lock(mutex_);
  if (remark == Worker::found_finished) {
    ++counts_.found;
    total_cost_ -= plan_.tasks()[task].cost;
  } else {
    ++counts_.computed;
    counts_.diverged += !remark.empty();
    cost_done_ += plan_.tasks()[task].cost;
  }
  close(task, remark.empty() ? "done" : std::string(remark));
}

void StudyDisplay::failed(std::size_t task, std::string_view cause,
                          const std::vector<std::size_t>& blocked) {
  const std::scoped_lock lock(mutex_);
  ++counts_.failed;
  counts_.blocked += std::ssize(blocked);
  close(task, "FAILED");
  display_.note(std::format("error: {}", cause));
  if (!blocked.empty()) display_.note(std::format("  tasks that need it: {}", blocked.size()));
  total_cost_ -= plan_.tasks()[task].cost;
  for (const std::size_t other : blocked) total_cost_ -= plan_.tasks()[other].cost;
}

void StudyDisplay::put_back(std::size_t task, std::string_view cause) {
  const std::scoped_lock lock(mutex_);
  withdraw(task);
  if (cause.empty() || !awaited_.insert(task).second) return;
  display_.note(
      std::format("note: {}: left for later, since {}", plan_.tasks()[task].label, cause));
}

int64_t StudyDisplay::unsettled() const {
  return task_count_ - counts_.computed - counts_.found - counts_.failed - counts_.blocked;
}

RunStatus StudyDisplay::run_status() const {
  const std::scoped_lock lock(mutex_);
  RunStatus run_status{.pace = cost_done_ > 0 ? cost_done_ / clock_.seconds() : 0};
  for (const auto& [task, running] : running_) run_status.tasks[plan_.id(task)] = running.progress;
  return run_status;
}

double StudyDisplay::withdraw(std::size_t task) {
  const Running running = running_.extract(task).mapped();
  cost_done_ -= plan_.tasks()[task].cost * running.progress.share;
  return running.clock.seconds();
}

void StudyDisplay::close(std::size_t task, const std::string& outcome) {
  const double seconds = withdraw(task);
  display_.note(std::format("[{}/{}] {}: {} ({})", task_count_ - unsettled(), task_count_,
                            plan_.tasks()[task].label, outcome, describe_duration(seconds)));
}

}  // namespace residua
