#include "jobs/study/pending_tasks.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <sstream>
#include <unordered_map>

#include "io/json.hpp"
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
  PendingTasks agenda{.graph = graph_of(plan, std::vector(count, TaskState::done))};
  std::vector<std::optional<TaskState>> states(count);
  const auto is_finished = [&](TaskIndex i) {
    if (!states[i]) states[i] = folder.status(plan.id(i)).state;
    return TaskStatus{.state = *states[i]}.is_finished();
  };
  const auto will_be_there = [&](TaskIndex i) {
    return !agenda.graph[i].is_finished || is_finished(i);
  };
  for (TaskIndex i = 0; i < count; ++i) {
    if (!is_chosen[i]) continue;
    ++agenda.chosen;
    if (is_finished(i)) {
      ++agenda.skipped;
      agenda.diverged += states[i] == TaskState::diverged;
    } else if (std::ranges::all_of(agenda.graph[i].needs, will_be_there)) {
      agenda.graph[i].is_finished = false;
    } else {
      agenda.stranded.push_back(i);
    }
  }
  return agenda;
}

Charges judge(const Plan& plan, const StudyFolder& folder, bool forgives,
              std::vector<TaskNode>& graph) {
  Attempts attempts(folder.root());
  const std::set<std::string> troubled = attempts.troubled();
  Charges charges;
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    const std::string& id = plan.id(i);
    if (graph[i].is_finished || !troubled.contains(id)) continue;
    if (forgives) attempts.forget_deaths(id);
    const std::string checkpoint = folder.checkpoint_hash(id);
    const Judgement verdict = verdict_on(attempts.deaths(id), checkpoint);
    if (verdict.standing == Judgement::Standing::clear) continue;
    graph[i].is_suspect = verdict.standing == Judgement::Standing::suspect;
    charges[i] = {.verdict = verdict, .checkpoint = checkpoint};
  }
  return charges;
}

std::string encode_charges(const Charges& charges) {
  Value::Array list;
  for (const auto& [task, charge] : charges) {
    list.emplace_back(Value::Table{{"task", static_cast<int64_t>(task)},
                                   {"standing", static_cast<int64_t>(charge.verdict.standing)},
                                   {"cause", charge.verdict.cause},
                                   {"checkpoint", charge.checkpoint}});
  }
  return to_json(list);
}

Charges decode_charges(const std::string& text) {
  const Value list = parse_json(text, "a message from rank zero");
  Charges charges;
  for (const Value& entry : list.as<Value::Array>()) {
    charges[entry.at("task").as<int64_t>()] = {
        .verdict = {.standing =
                        static_cast<Judgement::Standing>(entry.at("standing").as<int64_t>()),
                    .cause = entry.at("cause").as<std::string>()},
        .checkpoint = entry.at("checkpoint").as<std::string>()};
  }
  return charges;
}

}  // namespace residua
