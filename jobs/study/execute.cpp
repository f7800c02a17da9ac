#include "jobs/study/execute.hpp"

#include <c10/util/Exception.h>

#include <format>
#include <stdexcept>

#include "core/device.hpp"
#include "core/memory.hpp"
#include "core/stop.hpp"
#include "io/disk.hpp"

namespace residua {
namespace {

std::string cause_of(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure)) return out_of_memory().what();
  const auto* from_torch = dynamic_cast<const c10::Error*>(&failure);
  return from_torch ? from_torch->what_without_backtrace() : failure.what();
}

void record(const StudyFolder& folder, const std::string& id, const std::exception& failure) {
  try {
    folder.store_failure(id, cause_of(failure));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The folder cannot be written, and the task's own failure is the one to show.
  }
}

}  // namespace

std::vector<TaskState> states_of(const Plan& plan, const StudyFolder& folder) {
  std::vector<TaskState> states;
  states.reserve(plan.tasks().size());
  for (TaskIndex i = 0; i < plan.tasks().size(); ++i) {
    states.push_back(folder.status(plan.id(i)).state);
  }
  return states;
}

std::vector<TaskNode> graph_of(const Plan& plan, const std::vector<TaskState>& states) {
  std::vector<TaskNode> graph;
  for (const Task& task : plan.tasks()) {
    const bool is_finished = TaskStatus{.state = states.at(graph.size())}.is_finished();
    graph.push_back({.needs = task.needs, .cost = task.cost, .is_finished = is_finished});
    if (task.head_start) graph.back().needs.push_back(*task.head_start);
  }
  return graph;
}

void require_memory_for(const Plan& plan, const std::vector<TaskNode>& graph) {
  const Task* largest = nullptr;
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    const Task& task = plan.tasks()[i];
    if (!graph[i].is_finished && (!largest || task.memory > largest->memory)) largest = &task;
  }
  if (!largest) return;
  require_memory(largest->memory, std::format("the task `{}`", largest->label),
                 "make its network or its data smaller, or run where there is more memory");
}

std::string execute(const Plan& plan, TaskIndex index, const StudyFolder& folder, at::Device device,
                    const Progress& progress, double checkpoint_seconds) {
  const Task& task = plan.tasks().at(index);
  const std::string& id = plan.id(index);
  TaskContext context{.out = {}, .needs = {}, .device = device, .progress = progress};
  for (const TaskIndex need : task.needs) context.needs.push_back(folder.result(plan.id(need)));
  if (task.head_start) context.head_start = folder.result(plan.id(*task.head_start));
  context.checkpoint = folder.checkpoint(id);
  context.checkpoint_seconds = checkpoint_seconds;
  const auto write = [&](const Path& out) {
    context.out = out;
    task.run(context);
    plan.require_unchanged_inputs(index);
  };
  try {
    if (!task.calibration) {
      folder.store(id, write);
    } else if (!folder.status(id).is_finished()) {
      // A lost calibration that has come out as before makes the old result count again.
      folder.store_calibrated(id, plan.id(*task.calibration), write);
    }
  } catch (const Stopped&) {
    throw;
  } catch (const IsolationEnded&) {
    throw;
  } catch (const std::exception& failure) {
    crash_if_unusable(device, failure);  // Or this process would fail every task that is left.
    record(folder, id, failure);
    if (is_out_of_space(failure)) throw;
    throw std::runtime_error(cause_of(failure));
  }
  const TaskStatus status = folder.status(id);
  return status.state == TaskState::diverged ? "diverged: " + status.cause : "";
}

}  // namespace residua
