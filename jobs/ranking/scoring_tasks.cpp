#include "jobs/ranking/scoring_tasks.hpp"

#include "jobs/ranking/rank_library.hpp"
#include "jobs/ranking/writing_task.hpp"
#include "jobs/study/plan.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

const std::array<std::string, 2> resolutions = {"coarse", "fine"};

std::string describe(CaseRange range) {
  return std::format("cases {} to {}", range.first, range.end() - 1);
}

Task task_on(const std::string& library, CaseRange range, const std::string& kind) {
  return {.kind = kind,
          .settings = Value::Table{{"first_case", range.first}, {"cases", range.count}},
          .label = std::format("{}, {}, {}", library, kind, describe(range))};
}

Task bare_ranking_task(const std::string& library, CaseRange range, const Anchor& anchor) {
  constexpr double solves_per_case = 10;
  Task task = task_on(library, range, "ranking");
  task.settings["anchor"] = std::string(anchor.name);
  task.cost = solves_per_case * solve_seconds * range.count;
  return task;
}

/// All that a ranking of these cases takes from the library.
Value contents_of(const LibraryFile& library, CaseRange range) {
  Value contents = library.settings();
  contents["cases_checksum"] = library.checksum_of(range);
  return contents;
}

void write_ranking(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                   const TaskContext& context, ResultWriter& out) {
  const int64_t failed = rank_library(library, range, anchor, out, context.progress);
  if (failed == 0) return;
  mark_diverged(out, std::format("{} of {} cases failed; /failure in its file gives each reason",
                                 failed, range.count));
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

Task ranking_task(const TrainedLibrary& library, CaseRange range, const Anchor& anchor) {
  Task task = bare_ranking_task(library.name, range, anchor);
  task.needs = {library.task};
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_ranking(LibraryFile(context.needs.front()), range, anchor, context, out);
  });
}

Task ranking_task(const std::string& name, const LibraryFile& library, CaseRange range,
                  const Anchor& anchor) {
  const Path& path = library.path();
  const Value planned = contents_of(library, range);
  Task task = bare_ranking_task(name, range, anchor);
  task.settings.merge(planned);
  // Revision 1 failed a case for one model's NaN, and ranked any other batch as this does.
  if (library.sets_aside_in(range)) task.revision = 2;
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    const LibraryFile found(path);
    out.set_attribute("library", path.string());
    const bool has_cases = range.end() <= found.all_cases().count;
    if (has_cases) write_ranking(found, range, anchor, context, out);
    if (!has_cases || contents_of(found, range) != planned) throw changed_input(path);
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

Task truth_task(const TrainedLibrary& library, CaseRange range, TaskIndex reference) {
  Task task = task_on(library.name, range, "true-losses");
  task.needs = {library.task, reference};
  task.cost = solve_seconds * range.count;
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_losses(LibraryFile(context.needs.front()), range,
                 open_result(context.needs.back(), "ranking-reference"), out);
  });
}

}  // namespace residua
