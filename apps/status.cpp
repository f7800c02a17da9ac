#include <format>
#include <iostream>
#include <unordered_map>

#include "analysis/observations.hpp"
#include "analysis/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "io/json.hpp"

namespace residua {
namespace {

Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

int status(const CommandLine& line) {
  const StudyFolder folder(line.operand());
  Table studies{.title = "Tasks in " + line.operand(),
                .header = {"study", "scale", "variant", "done", "diverged", "failed", "pending"}};
  std::unordered_map<std::string, TaskState> seen;  // Studies may share tasks.
  Tally all;
  Value::Array tasks;
  std::string causes;
  for (const StudyRecord& study : folder.studies()) {
    Tally tally;
    for (const auto& [id, label] : study.tasks) {
      if (!seen.contains(id)) {
        const TaskStatus found = folder.status(id);
        const std::string state = describe(found.state);
        seen.emplace(id, found.state);
        all.add(found.state);
        tasks.emplace_back(Value::Table{{"id", id},
                                        {"state", state},
                                        {"result_hash", text_or_null(found.result_hash)},
                                        {"label", label},
                                        {"cause", text_or_null(found.cause)}});
        if (found.cause.empty()) continue;
        causes += "\n" + wrapped(std::format("{}: {} ({})", state, label, id));
        causes += wrapped(found.cause, "  ");
      }
    }
    for (const auto& task : study.tasks) tally.add(seen.at(task.id));
    studies.rows.push_back({study.name, study.scale, variant_of(study), tally.done, tally.diverged,
                            tally.failed, tally.missing});
  }

  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"tasks", std::move(tasks)},
                                      {"done", all.done},
                                      {"diverged", all.diverged},
                                      {"failed", all.failed},
                                      {"pending", all.missing}})
              << '\n';
  } else {
    std::cout << to_text(studies) << causes;
  }
  return 0;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Count the tasks in a study's folder by state, and say why any failed.",
          .operand = "DIR",
          .flags = {json_flag},
          .example = "residua status results/demo",
          .run = status};
}

}  // namespace residua
