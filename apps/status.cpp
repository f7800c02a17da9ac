#include <algorithm>
#include <array>
#include <format>
#include <iostream>
#include <map>

#include "analysis/report/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "io/json.hpp"
#include "jobs/study/study_status.hpp"

namespace residua {
namespace {

constexpr std::array states{"done", "diverged", "failed", "pending", "running"};

Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

Value as_json(const StudyStatus& status) {
  Value::Array tasks;
  std::map<std::string, int64_t> counts;
  for (const TaskReport& task : status.tasks) {
    ++counts[task.state()];
    Value& entry =
        tasks.emplace_back(Value::Table{{"id", task.id},
                                        {"state", task.state()},
                                        {"result_hash", text_or_null(task.status.result_hash)},
                                        {"label", task.label},
                                        {"cause", text_or_null(task.status.cause)}});
    if (!task.process) continue;
    entry["host"] = task.process->host;
    entry["pid"] = task.process->pid;
    entry["share"] = task.progress ? Value(task.progress->share) : Value();
    entry["seconds_left"] = or_null(task.progress ? task.progress->seconds_left() : std::nullopt);
  }
  Value json;
  json["tasks"] = std::move(tasks);
  for (const char* state : states) json[state] = counts[state];
  json["ranks"] = status.ranks;
  json["core_seconds_left"] = or_null(status.core_seconds_left);
  json["seconds_left"] = or_null(status.seconds_left);
  return json;
}

Table counts_by_study(const StudyStatus& status, const std::string& folder) {
  Table table{.title = "Tasks in " + folder, .header = {"study", "scale", "variant"}};
  table.header.insert(table.header.end(), states.begin(), states.end());
  for (const StudyRecord& study : status.studies) {
    std::map<std::string, int64_t> counts;
    for (const auto& task : study.tasks)
      ++counts[status.tasks[status.place_of.at(task.id)].state()];
    table.rows.push_back({study.name, study.scale, variant_of(study)});
    for (const char* state : states) table.rows.back().emplace_back(counts[state]);
  }
  return table;
}

/// Where a task runs, or why it is in its state.
std::string detail_of(const TaskReport& task) {
  if (!task.process) return task.status.cause;
  std::string text = std::format("process {} on {}", task.process->pid, task.process->host);
  if (const auto left = task.progress ? task.progress->seconds_left() : std::nullopt) {
    text += std::format(", {:.0f}%, {} left", 100 * task.progress->share, describe_duration(*left));
  }
  return text;
}

std::string outlook(const StudyStatus& status) {
  const auto blocked = std::ranges::count(status.tasks, true, &TaskReport::is_blocked);
  std::string text;
  if (blocked > 0) text = std::format("\npending tasks that need a failed one: {}\n", blocked);
  const auto is_open = [](const TaskReport& task) {
    return task.status.state == TaskState::pending && !task.is_blocked;
  };
  if (std::ranges::none_of(status.tasks, is_open)) return text;
  text +=
      status.ranks > 0 ? std::format("\nranks at work: {}", status.ranks) : "\nno run is at work";
  if (status.seconds_left) {
    text += std::format("; about {} left at their pace", describe_duration(*status.seconds_left));
  } else if (status.core_seconds_left) {
    text +=
        std::format("; roughly {} left on one core", describe_duration(*status.core_seconds_left));
  }
  return text + "\n";
}

std::string as_text(const StudyStatus& status, const std::string& folder) {
  std::string text = to_text(counts_by_study(status, folder));
  for (const TaskReport& task : status.tasks) {
    const std::string detail = detail_of(task);
    if (detail.empty() || task.is_blocked) continue;
    text += "\n" + wrapped(std::format("{}: {} ({})", task.state(), task.label, task.id));
    text += wrapped(detail, "  ");
  }
  return text + outlook(status);
}

int show_status(const CommandLine& line) {
  const StudyStatus status = study_status(StudyFolder(line.operand()));
  std::cout << (line.has("json") ? to_json(as_json(status)) + "\n"
                                 : as_text(status, line.operand()));
  return 0;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Count the tasks in a study's folder by state, with causes and the time left.",
          .operand = "DIR",
          .flags = {json_flag},
          .example = "residua status results/demo",
          .run = show_status};
}

}  // namespace residua
