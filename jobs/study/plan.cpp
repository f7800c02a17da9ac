#include "jobs/study/plan.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/stop.hpp"
#include "io/digest.hpp"
#include "jobs/identity.hpp"

namespace residua {
namespace {

constexpr std::size_t id_digits = 20;

}  // namespace

InputError changed_input(const Path& path) {
  return InputError({.file = path,
                     .cause = "changed while the study was running",
                     .remedy = "run the study again"});
}

Plan::Plan(std::vector<std::string> solver_options) : solver_options_(std::move(solver_options)) {
  std::ranges::sort(solver_options_);
}

void Plan::begin_study(std::string name, std::string kind, std::string scale) {
  studies_.push_back({.name = std::move(name), .kind = std::move(kind), .scale = std::move(scale)});
  in_open_study_.clear();
}

StudyRecord& Plan::open_study() {
  if (studies_.empty()) throw std::logic_error("a plan needs begin_study first");
  return studies_.back();
}

void Plan::describe_study(std::string summary, Value report) {
  if (!solver_options_.empty()) summary += "\nPETSc options: " + join(solver_options_, " ");
  open_study().summary = std::move(summary);
  open_study().report = std::move(report);
}

std::string Plan::identify(const Task& task) {
  Digest digest;
  digest.add(task.kind).add(std::to_string(task.revision)).add(canonical_digest(task.settings));
  for (const Path& input : task.inputs) {
    if (!inputs_.contains(input)) {
      require_readable(input);
      inputs_[input] = {.written = last_write_time(input), .checksum = checksum(input)};
    }
    digest.add("input").add(inputs_.at(input).checksum);
  }
  for (const TaskIndex need : task.needs) digest.add("need").add(id(need));
  for (const std::string& option : solver_options_) digest.add("option").add(option);
  return file_stem(task.kind) + "-" + digest.hex().substr(0, id_digits);
}

TaskIndex Plan::add(Task task) {
  if (stop_requested()) throw Stopped();
  const auto [entry, is_new] = by_id_.try_emplace(identify(task), tasks_.size());
  const auto& [identity, index] = *entry;
  if (in_open_study_.insert(index).second) {
    open_study().tasks.push_back({.id = identity, .label = task.label});
    const Task& kept = is_new ? task : tasks_[index];
    StudyRecord::Effort& work = open_study().work[identity] = {.cost = kept.cost};
    for (const TaskIndex need : kept.needs) work.needs.push_back(id(need));
    if (kept.head_start) work.needs.push_back(id(*kept.head_start));
  }
  if (is_new) {
    ids_.push_back(identity);
    tasks_.push_back(std::move(task));
  }
  return index;
}

void Plan::require_unchanged_inputs(TaskIndex task) const {
  for (const Path& path : tasks_.at(task).inputs) {
    const Input& input = inputs_.at(path);
    if (last_write_time(path) != input.written && checksum(path) != input.checksum) {
      throw changed_input(path);
    }
  }
}

void Plan::report(Value cell, const std::vector<std::pair<std::string, TaskIndex>>& results) {
  auto& observation = open_study().observations.emplace_back();
  observation.cell = std::move(cell);
  for (const auto& [role, task] : results) observation.results.emplace_back(role, id(task));
}

}  // namespace residua
