#include <ATen/Parallel.h>

#include <algorithm>
#include <format>
#include <iostream>

#include "analysis/table.hpp"
#include "apps/commands.hpp"
#include "apps/common_flags.hpp"
#include "apps/study_display.hpp"
#include "io/digest.hpp"
#include "io/json.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/study/study.hpp"
#include "solvers/common/options.hpp"
#include "solvers/common/runtime.hpp"

namespace residua {
namespace {

/// Does `step` on every rank. If it throws anywhere, the first such rank alone says why, and every
/// rank gets the exit code, so that none is left waiting. Otherwise the code is 0.
int on_every_rank(const Ranks& ranks, const std::function<void()>& step) {
  int code = 0;
  std::string message;
  try {
    step();
  } catch (const std::exception& failure) {
    code = dynamic_cast<const InputError*>(&failure) ? 2 : 1;
    message = failure.what();
  }
  const int64_t first = ranks.least(code != 0 ? ranks.rank() : ranks.size());
  if (first == ranks.rank()) std::cerr << "error: " + message + "\n";
  return static_cast<int>(-ranks.least(first == ranks.rank() ? -code : 0));
}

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
  std::string text;
  for (const StudyRecord& study : plan.studies()) {
    text += std::format("{}: {} study at {} scale\n{}", study.name, study.kind, study.scale,
                        wrapped(study.summary, "  "));
  }
  return text + std::format("ranks: {}, threads on each: {}, device: {}\n", ranks.size(),
                            at::get_num_threads(), device.str());
}

/// What a run would compute.
std::string preview(const Plan& plan, const std::vector<TaskNode>& graph) {
  Table table{.title = "Tasks to compute", .header = {"id", "task"}, .label_columns = 2};
  double cost = 0;
  for (TaskIndex i = 0; i < graph.size(); ++i) {
    if (graph[i].is_finished) continue;
    table.rows.push_back({plan.id(i), plan.tasks()[i].label});
    cost += graph[i].cost;
  }
  return (table.rows.empty() ? "" : to_text(table)) +
         std::format("{} tasks: {} finished, {} to compute, roughly {} on one core\n", graph.size(),
                     graph.size() - table.rows.size(), table.rows.size(), describe_duration(cost));
}

void print_outcome(const CommandLine& line, const std::vector<TaskState>& before,
                   const RunCounts& counts) {
  const int64_t tasks = std::ssize(before);
  const int64_t diverged_before = std::ranges::count(before, TaskState::diverged);
  const int64_t skipped = std::ranges::count(before, TaskState::done) + diverged_before;
  const int64_t diverged = diverged_before + counts.diverged;
  const int64_t pending = tasks - skipped - counts.computed - counts.failed;
  if (line.has("json")) {
    std::cout << to_json(Value::Table{{"tasks", tasks},
                                      {"computed", counts.computed},
                                      {"skipped", skipped},
                                      {"failed", counts.failed},
                                      {"diverged", diverged},
                                      {"pending", pending}})
              << '\n';
    return;
  }
  std::cout << std::format("{} tasks: {} computed, {} skipped, {} failed, {} diverged{}\n", tasks,
                           counts.computed, skipped, counts.failed, diverged,
                           pending > 0 ? std::format(", {} blocked by a failure", pending) : "");
}

int run(const CommandLine& line) {
  const Runtime runtime(line.petsc_options());
  const Ranks ranks(MPI_COMM_WORLD);
  const bool leads = ranks.rank() == 0;
  const StudyFolder folder(line.text("out"));

  Plan plan(numerical_petsc_options());
  at::Device device = at::kCPU;
  std::vector<TaskState> before;
  std::vector<TaskNode> graph;
  const std::vector<std::function<void()>> preparations = {
      [&] {
        device = take_hardware(line, runtime.local_rank(), runtime.local_size());
        plan_study(read_study(line.operand(), chosen_scale(line), line.overrides()), plan);
      },
      [&] { require_one_plan(ranks, plan); },
      [&] {
        if (!leads) return;
        if (!line.has("dry-run")) {
          for (const StudyRecord& study : plan.studies()) folder.store(study);
        }
        std::cerr << heading(plan, ranks, device);
        before = states_of(plan, folder);
        graph = graph_of(plan, before);
      }};
  for (const auto& step : preparations) {
    if (const int code = on_every_rank(ranks, step)) return code;
  }

  RunCounts counts;
  if (!line.has("dry-run")) {
    const Work work = [&](std::size_t task, const Progress& progress) {
      return execute(plan, task, folder, device, progress);
    };
    StudyDisplay display(Path(line.operand()).stem(), plan, graph);
    dispatch(ranks, TaskQueue(graph), work, display);
    counts = display.counts();
  }
  if (leads && line.has("dry-run") && !line.has("json")) {
    std::cout << preview(plan, graph);
  } else if (leads) {
    print_outcome(line, before, counts);
  }
  std::cout.flush();  // A launcher ends every rank as soon as one exits with a failure.
  return ranks.least(-counts.failed) < 0 ? 1 : 0;
}

}  // namespace

Command run_command() {
  return {.name = "run",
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
                    {.name = "dry-run", .help = "check the study and list its tasks, but run none"},
                    json_flag},
          .example = "mpirun -n 2 residua run demo --out results/demo",
          .uses_petsc = true,
          .run = run};
}

}  // namespace residua
