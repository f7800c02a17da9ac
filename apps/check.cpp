#include "apps/check.hpp"

#include <iostream>

#include "analysis/report/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/progress_display.hpp"
#include "apps/truth_flags.hpp"
#include "core/device.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/study.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

Findings check_study(const CommandLine& line) {
  Plan plan(numerical_petsc_options());
  plan_study(read_study(line.operand(), chosen_scale(line), line.overrides()), plan);
  if (choose_device("auto").is_cpu()) {
    require_memory_for(plan, graph_of(plan, std::vector(plan.tasks().size(), TaskState::pending)));
  }

  Findings found{.text =
                     std::format("{}: a study, at {} scale\n", line.operand(), chosen_scale(line))};
  Value::Array studies;
  for (const StudyRecord& study : plan.studies()) {
    found.add_line(study.kind, study.name + ": " + study.summary);
    studies.emplace_back(
        Value::Table{{"name", study.name}, {"kind", study.kind}, {"summary", study.summary}});
  }
  std::map<std::string, int64_t> counts;
  double cost = 0;
  for (const Task& task : plan.tasks()) {
    ++counts[task.kind];
    cost += task.cost;
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [kind, count] : counts) kinds.push_back(std::format("{} {}", count, kind));
  found.add_line("tasks", std::format("{}: {}", plan.tasks().size(), join(kinds)));
  found.add_line("cost", "roughly " + describe_duration(cost) + " on one core");
  found.json =
      Value::Table{{"kind", "study"}, {"studies", studies}, {"tasks", std::ssize(plan.tasks())}};
  return found;
}

/// The settings file that a name means, whether a problem's or a study's.
Path find_settings(const std::string& name) {
  try {
    return find_problem(name);
  } catch (const InputError& as_problem) {
    try {
      return find_study(name);
    } catch (const InputError& as_study) {
      const std::string& remedy = as_problem.fault().remedy;
      throw InputError({.cause = "`" + name + "` is neither a file nor a shipped problem or study",
                        .remedy = remedy == as_study.fault().remedy
                                      ? remedy
                                      : std::format("for a problem, {}\n       for a study, {}",
                                                    remedy, as_study.fault().remedy)});
    }
  }
}

void refuse_flags(const CommandLine& line, const std::vector<std::string>& flags,
                  const char* kind) {
  for (const std::string& flag : flags) {
    if (!line.has(flag)) continue;
    throw InputError(
        {.place = "--" + flag,
         .cause = std::format("does not apply to {}, which is a {}", line.operand(), kind),
         .remedy = "leave it out"});
  }
}

Findings examine(const CommandLine& line) {
  if (names_a_library(line)) {
    refuse_flags(line, {"scale", "set"}, "library");
    return check_library(line);
  }
  const Settings file(read_settings_file(find_settings(line.operand()), chosen_scale(line)));
  const bool is_study = file.has("kind") || file.has("problem") || file.has("libraries") ||
                        file.has("seeds") || file.has("grid");
  refuse_flags(line, {"truth", "truth-axes"}, is_study ? "study" : "problem");
  if (is_study) refuse_flags(line, {"tolerance"}, "study");
  return is_study ? check_study(line) : check_problem(line);
}

int check(const CommandLine& line) {
  const Runtime runtime(line.petsc_options(), Runtime::Copies::allowed);
  if (runtime.rank() > 0) return 0;
  take_hardware(line);
  Findings found = examine(line);
  found.json["status"] = found.failure.empty() ? "ok" : "failed";
  std::cout << (line.has("json") ? to_json(found.json) + "\n" : found.text) << std::flush;
  for (const std::string& warning : found.warnings) std::cerr << "warning: " << warning << '\n';
  if (found.failure.empty()) return 0;
  std::cerr << "error: " << found.failure << '\n';
  return 1;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .summary = "Validate a problem, study or library, and say what was understood.",
          .operand = "FILE",
          .flags = {{.name = "truth",
                     .value = "FILE[:ARRAY]",
                     .help = "for a library: test known solutions against its equation"},
                    truth_axes_flag,
                    {.name = "tolerance",
                     .value = "SHARE",
                     .help = "the relative mismatch allowed: 0.01 for --truth, 0.001 for [exact]",
                     .setting = "tolerance"},
                    scale_flag,
                    set_flag,
                    threads_flag,
                    json_flag},
          .example = "residua check library.h5 --truth solutions.h5",
          .uses_petsc = true,
          .run = check};
}

}  // namespace residua
