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
#include "io/digest.hpp"
#include "io/json.hpp"
#include "io/output_folder.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/study.hpp"
#include "jobs/study/worker.hpp"
#include "solvers/petsc/options.hpp"
#include "solvers/petsc/runtime.hpp"

namespace residua {
namespace {

constexpr std::string_view stop_notice = "stopped on request; run the same command to carry on\n";

/// Only positions are sent, so they must mean the same everywhere. Collective.
void require_one_plan(const Ranks& ranks, const Plan& plan) {
  Digest digest;
  for (TaskIndex i = 0; i < plan.tasks().size(); ++i) digest.add(plan.id(i));
  const int64_t mark = std::stoll(digest.hex().substr(0, 15), nullptr, 16);
  if (ranks.least(mark) != mark) {
    throw InputError({.cause = "the ranks read different studies",
                      .remedy = "give every rank the same files, flags and PETSc options"});
  }
}

std::string heading(const Plan& plan, const Ranks& ranks, at::Device device) {
  return describe_studies(plan) + std::format("ranks: {}, threads on each: {}, device: {}\n",
                                              ranks.size(), at::get_num_threads(), device.str());
}

/// What a run would compute.
std::string preview(const Plan& plan, const PendingTasks& agenda) {
  Table table{.title = "Tasks to compute", .header = {"id", "task"}, .label_columns = 2};
  double cost = 0;
  for (TaskIndex i = 0; i < agenda.graph.size(); ++i) {
    if (agenda.graph[i].is_finished) continue;
    table.rows.push_back({plan.id(i), plan.tasks()[i].label});
    cost += agenda.graph[i].cost;
  }
  return (table.rows.empty() ? "" : to_text(table)) +
         std::format("{} tasks: {} finished, {} to compute, roughly {} on one core\n",
                     agenda.chosen, agenda.skipped, table.rows.size(), describe_duration(cost));
}

void print_outcome(const CommandLine& line, const PendingTasks& agenda, const RunCounts& counts) {
  const int64_t skipped = agenda.skipped + counts.found;
  const int64_t diverged = agenda.diverged + counts.diverged;
  const int64_t pending = agenda.chosen - skipped - counts.computed - counts.failed;
  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"tasks", agenda.chosen},
                                      {"computed", counts.computed},
                                      {"skipped", skipped},
                                      {"failed", counts.failed},
                                      {"diverged", diverged},
                                      {"pending", pending}})
              << '\n';
    return;
  }
  const int64_t left = pending - counts.blocked;
  std::cout << std::format(
      "{} tasks: {} computed, {} skipped, {} failed, {} diverged{}{}\n", agenda.chosen,
      counts.computed, skipped, counts.failed, diverged,
      counts.blocked > 0 ? std::format(", {} blocked by a failure", counts.blocked) : "",
      left > 0 ? std::format(", {} pending", left) : "");
}

/// Clears away what killed runs left, which may make room, and records the plan.
void prepare_folder(const StudyFolder& folder, const Plan& plan, bool is_shard) {
  std::error_code absent;
  if (is_directory(folder.root(), absent)) Attempts(folder.root()).clear_away();
  for (const StudyRecord& study : plan.studies()) {
    // A thousand shards need not each write the same record again.
    if (!is_shard || !exists(folder.record(study), absent)) folder.store(study);
  }
}

PendingTasks chosen_agenda(const CommandLine& line, const Plan& plan, const StudyFolder& folder) {
  const std::vector<bool> is_chosen = line.has("only") ? read_task_list(line.text("only"), plan)
                                                       : std::vector(plan.tasks().size(), true);
  if (!line.has("dry-run")) prepare_folder(folder, plan, line.has("only"));
  PendingTasks agenda = pending_tasks(plan, folder, is_chosen);
  if (agenda.stranded.empty()) return agenda;
  std::cerr << std::format(
      "error: {}: {} of its tasks need others that it does not list and that are not finished, "
      "such as: {}\n  fix: see `residua status`, and finish those first\n",
      line.text("only"), agenda.stranded.size(), plan.tasks()[agenda.stranded.front()].label);
  return agenda;
}

/// A dry run only warns, since the study may be meant for another machine.
void require_memory_for_tasks(const Plan& plan, const PendingTasks& agenda, bool is_dry_run) {
  try {
    require_memory_for(plan, agenda.graph);
  } catch (const InputError& refusal) {
    if (!is_dry_run) throw;
    std::cerr << "warning: " << refusal.what() << '\n';
  }
}

/// Works through rank zero's agenda, and returns the exit code there. Collective.
int compute(const CommandLine& line, const Ranks& ranks, const Plan& plan,
            const PendingTasks& agenda, Worker& worker, const std::string& run_name) {
  StudyDisplay display(Path(line.operand()).stem(), plan, agenda.graph);
  std::optional<Heartbeat> heartbeat;
  if (display.unsettled() > 0) {
    heartbeat.emplace(line.text("out"), run_name, [&] {
      Pulse pulse = display.pulse();
      pulse.process = ProcessMark::own();
      pulse.ranks = ranks.size();
      return pulse;
    });
  }
  const Work work = [&](std::size_t task, const Progress& progress) {
    return worker.perform(task, progress);
  };
  dispatch(ranks, TaskQueue(agenda.graph), work, display);
  const bool is_disk_full = ranks.least(worker.found_disk_full() ? 0 : 1) == 0;
  if (ranks.rank() > 0) return 0;

  print_outcome(line, agenda, display.counts());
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
  return display.counts().failed > 0 || !agenda.stranded.empty() ? 1 : 0;
}

/// Returns the exit code on rank zero. Collective.
int run_together(const CommandLine& line, const Runtime& runtime, const Ranks& ranks) {
  const bool leads = ranks.rank() == 0;
  const StudyFolder folder(line.text("out"));
  Plan plan(numerical_petsc_options());
  at::Device device = at::kCPU;
  Worker::Terms terms{.ranks = ranks.size()};
  together(ranks, [&] {
    if (leads) require_output_folder(folder.root());
    device = take_hardware(line, runtime);
    if (line.has(checkpoint_flag.name)) {
      terms.checkpoint_seconds = line.integer(checkpoint_flag.name, 0, {.min = 0});
    }
    plan_study(read_study(line.operand(), chosen_scale(line), line.overrides()), plan);
  });
  together(ranks, [&] { require_one_plan(ranks, plan); });

  PendingTasks agenda;
  together(ranks, [&] {
    if (!leads) return;
    agenda = chosen_agenda(line, plan, folder);
    std::cerr << heading(plan, ranks, device);
    if (device.is_cpu()) require_memory_for_tasks(plan, agenda, line.has("dry-run"));
    if (line.has("dry-run")) return;
    terms.charges = judge(plan, folder, line.has("retry"), agenda.graph);
    for (const auto& [task, charge] : terms.charges) {
      if (!agenda.graph[task].is_suspect) continue;
      std::cerr << std::format("note: {}: {}\n", plan.tasks()[task].label, charge.verdict.cause);
    }
  });
  if (line.has("dry-run")) {
    if (leads && line.has("json")) print_outcome(line, agenda, {});
    if (leads && !line.has("json")) std::cout << preview(plan, agenda);
    return 0;
  }

  terms.run = ranks.broadcast(new_run_name());
  terms.charges = decode_charges(ranks.broadcast(encode_charges(terms.charges)));
  Worker worker(plan, folder, device, terms);
  return compute(line, ranks, plan, agenda, worker, terms.run);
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
