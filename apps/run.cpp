#include <ATen/Parallel.h>

#include <algorithm>
#include <format>
#include <iostream>
#include <optional>

#include "analysis/report/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/study_display.hpp"
#include "core/stop.hpp"
#include "dispatch/lockstep.hpp"
#include "dispatch/signals.hpp"
#include "dispatch/stop_relay.hpp"
#include "io/json.hpp"
#include "io/output_folder.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/study.hpp"
#include "jobs/study/study_run.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

constexpr std::string_view stop_notice = "stopped on request; run the same command to carry on\n";

std::string heading(const Plan& plan, const Ranks& ranks, at::Device device) {
  return describe_studies(plan) + std::format("ranks: {}, threads on each: {}, device: {}\n",
                                              ranks.size(), at::get_num_threads(), device.str());
}

/// What a run would compute.
std::string preview(const Plan& plan, const PendingTasks& pending) {
  Table table{.title = "Tasks to compute", .header = {"id", "task"}, .label_columns = 2};
  double cost = 0;
  for (TaskIndex i = 0; i < pending.graph.size(); ++i) {
    if (pending.graph[i].is_finished) continue;
    table.rows.push_back({plan.id(i), plan.tasks()[i].label});
    cost += pending.graph[i].cost;
  }
  return (table.rows.empty() ? "" : to_text(table)) +
         std::format("{} tasks: {} finished, {} to compute, roughly {} on one core\n",
                     pending.chosen, pending.skipped, table.rows.size(), describe_duration(cost));
}

void print_outcome(const CommandLine& line, const PendingTasks& pending, const RunCounts& counts) {
  const int64_t skipped = pending.skipped + counts.found;
  const int64_t diverged = pending.diverged + counts.diverged;
  const int64_t unfinished = pending.chosen - skipped - counts.computed - counts.failed;
  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"tasks", pending.chosen},
                                      {"computed", counts.computed},
                                      {"skipped", skipped},
                                      {"failed", counts.failed},
                                      {"diverged", diverged},
                                      {"pending", unfinished}})
              << '\n';
    return;
  }
  const int64_t left = unfinished - counts.blocked;
  std::cout << std::format(
      "{} tasks: {} computed, {} skipped, {} failed, {} diverged{}{}\n", pending.chosen,
      counts.computed, skipped, counts.failed, diverged,
      counts.blocked > 0 ? std::format(", {} blocked by a failure", counts.blocked) : "",
      left > 0 ? std::format(", {} pending", left) : "");
}

PendingTasks chosen_tasks(const CommandLine& line, const Plan& plan, const StudyFolder& folder) {
  const std::vector<bool> is_chosen = line.has("only") ? read_task_list(line.text("only"), plan)
                                                       : std::vector(plan.tasks().size(), true);
  if (!line.has("dry-run")) prepare_folder(folder, plan, line.has("only"));
  PendingTasks pending = pending_tasks(plan, folder, is_chosen);
  if (pending.unstartable.empty()) return pending;
  std::cerr << std::format(
      "error: {}: {} of its tasks need others that it does not list and that are not finished, "
      "such as: {}\n  fix: see `residua status`, and finish those first\n",
      line.text("only"), pending.unstartable.size(),
      plan.tasks()[pending.unstartable.front()].label);
  return pending;
}

/// A dry run only warns, since the study may be meant for another machine.
void require_memory_for_tasks(const Plan& plan, const PendingTasks& pending, bool is_dry_run) {
  try {
    require_memory_for(plan, pending.graph);
  } catch (const InputError& refusal) {
    if (!is_dry_run) throw;
    std::cerr << "warning: " << refusal.what() << '\n';
  }
}

/// Runs rank zero's pending tasks, and returns the exit code there. Collective.
int compute(const CommandLine& line, const Ranks& ranks, const Plan& plan,
            const PendingTasks& pending, RunOptions options) {
  StudyDisplay display(Path(line.operand()).stem(), plan, pending.graph);
  options.status = [&] { return display.run_status(); };
  const bool is_disk_full =
      run_tasks(ranks, plan, StudyFolder(line.text("out")), pending.graph, options, display);
  if (ranks.rank() > 0) return 0;

  print_outcome(line, pending, display.counts());
  if (is_disk_full) {
    std::cerr << std::format(
        "error: {}: its disk is full, or its quota is spent, so the run has stopped\n"
        "  fix: make room, and run the same command again; finished tasks are kept\n",
        line.text("out"));
    return 1;
  }
  if (display.unsettled() > 0) {
    std::cerr << stop_notice;
    return stopped_exit_code;
  }
  return display.counts().failed > 0 || !pending.unstartable.empty() ? 1 : 0;
}

/// Returns the exit code on rank zero. Collective.
int run_together(const CommandLine& line, const Runtime& runtime, const Ranks& ranks) {
  const bool leads = ranks.rank() == 0;
  const StudyFolder folder(line.text("out"));
  Plan plan(numerical_petsc_options());
  RunOptions options;
  together(ranks, [&] {
    if (leads) require_output_folder(folder.root());
    options.device = take_hardware(line, runtime);
    if (line.has(checkpoint_flag.name)) {
      options.checkpoint_seconds = line.integer(checkpoint_flag.name, 0, {.min = 0});
    }
    plan_study(read_study(line.operand(), chosen_scale(line), line.overrides()), plan);
  });
  together(ranks, [&] { require_one_plan(ranks, plan); });

  PendingTasks pending;
  together(ranks, [&] {
    if (!leads) return;
    pending = chosen_tasks(line, plan, folder);
    std::cerr << heading(plan, ranks, options.device);
    if (options.device.is_cpu()) require_memory_for_tasks(plan, pending, line.has("dry-run"));
    if (line.has("dry-run")) return;
    options.crashed = find_crashed_tasks(plan, folder, line.has("retry"), pending.graph);
    for (const auto& [task, entry] : options.crashed) {
      if (!pending.graph[task].runs_alone) continue;
      std::cerr << std::format("note: {}: {}\n", plan.tasks()[task].label, entry.policy.cause);
    }
  });
  if (line.has("dry-run")) {
    if (leads && line.has("json")) print_outcome(line, pending, {});
    if (leads && !line.has("json")) std::cout << preview(plan, pending);
    return 0;
  }

  return compute(line, ranks, plan, pending, options);
}

int run_study(const CommandLine& line) {
  stop_on_signals();
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  const StopRelay relay(ranks);
  int code = stopped_exit_code;
  try {
    code = run_together(line, runtime, ranks);
  } catch (const Stopped&) {
    if (ranks.rank() == 0) std::cerr << stop_notice;
  }
  std::cout.flush();  // A launcher ends every rank as soon as one exits with a failure.
  return static_cast<int>(-ranks.least(-code));
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a study, alone or under mpirun. Finished tasks are skipped.",
      .operand = "STUDY",
      .flags = {{.name = "out",
                 .value = "DIR",
                 .help = "the folder for results, which studies may share",
                 .required = true},
                scale_flag,
                set_flag,
                device_flag,
                threads_flag,
                precision_flag,
                refine_flag,
                checkpoint_flag,
                {.name = "only", .value = "FILE", .help = "run just the tasks whose IDs it lists"},
                {.name = "retry", .help = "try again the tasks that were set aside after crashes"},
                {.name = "dry-run", .help = "check the study and list its tasks, but run none"},
                json_flag},
      .example =
          "residua run demo --out results/demo\n"
          "         mpirun -n 2 residua run demo --out results/demo",
      .uses_petsc = true,
      .run = run_study};
}

}  // namespace residua
