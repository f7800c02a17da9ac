#include "jobs/study/study_run.hpp"

#include <algorithm>
#include <optional>

#include "io/digest.hpp"
#include "io/json.hpp"

namespace residua {
namespace {

std::string encode_crashed(const CrashedTasks& crashed) {
  Value::Array list;
  for (const auto& [task, entry] : crashed) {
    list.emplace_back(Value::Table{{"task", static_cast<int64_t>(task)},
                                   {"action", static_cast<int64_t>(entry.policy.action)},
                                   {"cause", entry.policy.cause},
                                   {"checkpoint", entry.checkpoint}});
  }
  return to_json(list);
}

CrashedTasks decode_crashed(const std::string& text) {
  const Value list = parse_json(text, "a message from rank zero");
  CrashedTasks crashed;
  for (const Value& entry : list.as<Value::Array>()) {
    crashed[entry.at("task").as<int64_t>()] = {
        .policy = {.action = static_cast<RetryPolicy::Action>(entry.at("action").as<int64_t>()),
                   .cause = entry.at("cause").as<std::string>()},
        .checkpoint = entry.at("checkpoint").as<std::string>()};
  }
  return crashed;
}

}  // namespace

void require_one_plan(const Ranks& ranks, const Plan& plan) {
  Digest digest;
  for (TaskIndex i = 0; i < plan.tasks().size(); ++i) digest.add(plan.id(i));
  const int64_t mark = std::stoll(digest.hex().substr(0, 15), nullptr, 16);
  if (ranks.least(mark) != mark) {
    throw InputError({.cause = "the ranks read different studies",
                      .remedy = "give every rank the same files, flags and PETSc options"});
  }
}

void prepare_folder(const StudyFolder& folder, const Plan& plan, bool is_shard) {
  std::error_code absent;
  if (is_directory(folder.root(), absent)) Attempts(folder.root()).clear_away();
  for (const StudyRecord& study : plan.studies()) {
    // A thousand shards need not each write the same record again.
    if (!is_shard || !exists(folder.record(study), absent)) folder.store(study);
  }
}

bool run_tasks(const Ranks& ranks, const Plan& plan, const StudyFolder& folder,
               const std::vector<TaskNode>& graph, const RunOptions& options,
               DispatchObserver& observer) {
  const std::string run = ranks.broadcast(new_run_name());
  Worker worker(plan, folder, options.device,
                {.run = run,
                 .ranks = ranks.size(),
                 .crashed = decode_crashed(ranks.broadcast(encode_crashed(options.crashed))),
                 .checkpoint_seconds = options.checkpoint_seconds});
  std::optional<Heartbeat> heartbeat;
  if (ranks.rank() == 0 && !std::ranges::all_of(graph, &TaskNode::is_finished)) {
    heartbeat.emplace(folder.root(), run, [&] {
      RunStatus status = options.status();
      status.process = ProcessId::own();
      status.ranks = ranks.size();
      return status;
    });
  }
  const Work work = [&](std::size_t task, const Progress& progress) {
    return worker.perform(task, progress);
  };
  dispatch(ranks, TaskQueue(graph), work, observer);
  return ranks.least(worker.found_disk_full() ? 0 : 1) == 0;
}

}  // namespace residua
