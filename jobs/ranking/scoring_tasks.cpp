#include "jobs/ranking/scoring_tasks.hpp"

#include "jobs/ranking/rank_library.hpp"
#include "jobs/ranking/writing_task.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

const std::array<std::string, 2> resolutions = {"coarse", "fine"};

std::string describe(CaseRange range) {
  return std::format("cases {} to {}", range.first, range.end() - 1);
}

/// A task on some cases of a library, which is its one input or else its first need.
Task task_on(const LibrarySource& library, CaseRange range, const std::string& kind) {
  Task task{.kind = kind,
            .settings = Value::Table{{"first_case", range.first}, {"cases", range.count}},
            .label = std::format("{}, {}, {}", library.name, kind, describe(range))};
  if (const Path* path = std::get_if<Path>(&library.file)) {
    task.inputs = {*path};
  } else {
    task.needs = {std::get<TaskIndex>(library.file)};
  }
  return task;
}

LibraryFile open_library(const LibrarySource& library, const TaskContext& context) {
  const Path* path = std::get_if<Path>(&library.file);
  return LibraryFile(path ? *path : context.needs.front());
}

void write_references(const Benchmark& benchmark, CaseRange range, const TaskContext& context,
                      ResultWriter& out) {
  std::array<std::vector<Tensor>, resolutions.size()> solutions;
  for (int64_t row = 0; row < range.count; ++row) {
    const CaseInputs inputs = benchmark.evaluation_case(range.first + row);
    const std::unique_ptr<Physics> physics = benchmark.family->pose(inputs);
    for (std::size_t i = 0; i < resolutions.size(); ++i) {
      solutions[i].push_back(
          physics->task(benchmark.family->solve(inputs, benchmark.refinements[i])).clone());
    }
    context.progress(static_cast<double>(row + 1) / static_cast<double>(range.count), "");
  }
  for (std::size_t i = 0; i < resolutions.size(); ++i) {
    out.write(resolutions[i], at::stack(solutions[i]));
  }
}

void write_losses(const LibraryFile& library, CaseRange range, const Hdf5Reader& reference,
                  ResultWriter& out) {
  out.write("candidate_names", library.candidate_names());
  for (const std::string& name : resolutions) {
    out.reserve(name, {range.count, std::ssize(library.candidate_names())}, at::kDouble);
  }
  for (int64_t row = 0; row < range.count; ++row) {
    const LibraryCase read = library.read(range.first + row);
    const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
    const Tensor tasks = tasks_of(*physics, lifted_states(*physics, read));
    for (const std::string& name : resolutions) {
      // L_i = |C u - y_i|^2
      const Tensor truth = reference.read_rows(name, row, 1)[0];
      out.write_rows(name, row, squared_distances(truth, tasks, physics->weights()).unsqueeze(0));
    }
  }
}

}  // namespace

Task ranking_task(const LibrarySource& library, CaseRange range, const Anchor& anchor) {
  constexpr double solves_per_case = 10;
  Task task = task_on(library, range, "ranking");
  task.settings["anchor"] = std::string(anchor.name);
  task.cost = solves_per_case * solve_seconds * range.count;
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    const int64_t failed =
        rank_library(open_library(library, context), range, anchor, out, context.progress);
    if (failed == 0) return;
    mark_diverged(out, std::format("{} of {} cases failed; /failure in its file gives each reason",
                                   failed, range.count));
  });
}

Task reference_task(const SharedBenchmark& benchmark, CaseRange range) {
  const std::string stratum(benchmark->stratum_of(range.first).name);
  Value settings = benchmark->case_settings;
  settings.set("reference.refinements", Value::array_of(benchmark->refinements));
  settings["stratum"] = stratum;
  settings["first_input"] = range.first % benchmark->per_stratum;
  settings["cases"] = range.count;
  double solves = 0;
  for (const int64_t factor : benchmark->refinements) solves += factor * factor * range.count;
  return writing_task({.kind = "ranking-reference",
                       .settings = settings,
                       .label = std::format("{}, references, {}", describe(settings.at("physics")),
                                            describe(range)),
                       .cost = solves * solve_seconds},
                      [=](const TaskContext& context, ResultWriter& out) {
                        write_references(*benchmark, range, context, out);
                      });
}

Task truth_task(const LibrarySource& library, CaseRange range, TaskIndex reference) {
  Task task = task_on(library, range, "true-losses");
  task.needs.push_back(reference);
  task.cost = solve_seconds * range.count;
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_losses(open_library(library, context), range,
                 open_result(context.needs.back(), "ranking-reference"), out);
  });
}

}  // namespace residua
