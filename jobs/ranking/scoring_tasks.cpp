#include "jobs/ranking/scoring_tasks.hpp"

#include <cmath>

#include "jobs/ranking/ranking_file.hpp"
#include "jobs/study/plan.hpp"
#include "jobs/study/writing_task.hpp"
#include "rank/controls.hpp"
#include "rank/scores.hpp"
#include "rank/subspace.hpp"

namespace residua {
namespace {

const std::array<std::string, 2> resolutions = {"coarse", "fine"};

Task bare_ranking_task(const PlannedLibrary& library, CaseRange range, const RankOptions& options) {
  const auto models = static_cast<double>(library.models);
  const double solves = 10 + 2 * options.refines + 2 * models * options.adds_baselines +
                        (options.certify ? models : 0);
  Task task = task_on(library, range, "ranking", solves);
  task.settings.merge(settings_of(options));
  task.uses_gpu = !options.anchor;
  return task;
}

/// All that a ranking of these cases takes from the library.
Value contents_of(const LibraryFile& library, CaseRange range) {
  Value contents = library.settings();
  contents["cases_checksum"] = library.checksum_of(range);
  return contents;
}

void write_batch(const LibraryFile& library, CaseRange range, const RankOptions& options,
                 const TaskContext& context, ResultWriter& out) {
  mark_failures(
      write_outcomes(library, range, ranking_work(library, options, nullptr, context.device), out,
                     context.progress),
      range, out);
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

void write_check(const LibraryFile& library, int64_t first, const Hdf5Reader& reference,
                 const Tensor& second, ResultWriter& out) {
  std::vector<Tensor> losses;
  std::vector<Tensor> distances;
  for (int64_t row = 0; row < second.size(0); ++row) {
    const LibraryCase read = library.read(first + row);
    const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
    const auto from_second = [&](const Tensor& tasks) {
      return squared_distances(second[row], tasks, physics->weights());
    };
    const Tensor fine = reference.read_rows("fine", row, 1);
    losses.push_back(from_second(tasks_of(*physics, lifted_states(*physics, read))));
    distances.push_back((from_second(fine) / from_second(at::zeros_like(fine))).sqrt());
  }
  out.write("losses", at::stack(losses));
  out.write("distances", at::cat(distances));
}

/// Those of the anchor, the corrected anchor and the best model. Shapes: [N, state], state -> [3].
Tensor whole_errors(const Physics& physics, const Tensor& states, const Anchor& anchor,
                    const Tensor& truth) {
  const CorrectedAnchor corrected = correct_anchor(physics, states, anchor);
  const Tensor ours = at::stack({corrected.anchor, corrected.state()});
  return at::cat({trajectory_distances(physics, truth, ours),
                  trajectory_distances(physics, truth, states).amin(0, /*keepdim=*/true)});
}

void write_proxy_errors(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                        const Hdf5Reader& ranking, const Hdf5Reader& reference, ResultWriter& out) {
  const Tensor errors = at::full({4, range.count}, NAN, at::kDouble);
  const bool has_states = reference.has_dataset("states");
  const Tensor whole = at::full({3, range.count}, NAN, at::kDouble);
  for (int64_t row = 0; row < range.count; ++row) {
    const Tensor proxy = ranking.read_rows("proxy", row, 1)[0];
    if (proxy.isnan().any().item<bool>()) continue;
    const LibraryCase read = library.read(range.first + row);
    const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
    const Tensor states = lifted_states(*physics, read, read.usable);
    const ComparisonSubspace subspace(tasks_of(*physics, states), physics->weights());
    const Tensor truth = reference.read_rows("fine", row, 1)[0];
    const auto before = subspace.split(truth - physics->task(anchor.choose(*physics, states)));
    const auto after = subspace.split(truth - proxy);
    errors.select(1, row).copy_(at::tensor(
        {before.inside, before.perpendicular, after.inside, after.perpendicular}, at::kDouble));
    if (!has_states) continue;
    whole.select(1, row).copy_(
        whole_errors(*physics, states, anchor, reference.read_rows("states", row, 1)[0]));
  }
  for (int64_t i = 0; const std::string name : {"anchor", "proxy", "best"}) {
    if (has_states) out.write("trajectory/" + name, whole[i++]);
  }
  for (int64_t i = 0; const char* name : {"anchor/inside", "anchor/perpendicular", "proxy/inside",
                                          "proxy/perpendicular"}) {
    out.write(name, errors[i++]);
  }
}

}  // namespace

Task task_on(const PlannedLibrary& library, CaseRange range, const std::string& kind,
             double solves_per_case) {
  return {.kind = kind,
          .settings = Value::Table{{"first_case", range.first}, {"cases", range.count}},
          .needs = {library.task},
          .label = std::format("{}, {}, cases {} to {}", library.name, kind, range.first,
                               range.end() - 1),
          .cost = solves_per_case * library.solve_seconds * static_cast<double>(range.count)};
}

void mark_failures(int64_t failed, CaseRange range, ResultWriter& out) {
  if (failed == 0) return;
  mark_diverged(out, std::format("{} of {} cases failed; /failure in its file gives each reason",
                                 failed, range.count));
}

Task ranking_task(const PlannedLibrary& library, CaseRange range, const RankOptions& options) {
  const Task task = bare_ranking_task(library, range, options);
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_batch(LibraryFile(context.needs.front()), range, options, context, out);
  });
}

Task ranking_task(const std::string& name, const LibraryFile& library, CaseRange range,
                  const RankOptions& options) {
  const Path path = library.path();
  const Value planned = contents_of(library, range);
  Task task = bare_ranking_task({.name = name,
                                 .models = std::ssize(library.candidate_names()),
                                 .solve_seconds = typical_solve_seconds},
                                range, options);
  task.needs.clear();
  task.settings.merge(planned);
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    const LibraryFile found(path);
    out.set_attribute("library", path.string());
    const bool has_cases = range.end() <= found.all_cases().count;
    if (has_cases) write_batch(found, range, options, context, out);
    if (!has_cases || contents_of(found, range) != planned) throw changed_input(path);
  });
}

Task truth_task(const PlannedLibrary& library, CaseRange range, TaskIndex reference) {
  Task task = task_on(library, range, "true-losses", 1);
  task.needs.push_back(reference);
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_losses(LibraryFile(context.needs.front()), range,
                 open_result(context.needs.back(), "ranking-reference"), out);
  });
}

Task check_task(const PlannedLibrary& library, CaseRange range, TaskIndex reference,
                TaskIndex second) {
  Task task = task_on(library, range, "reference-check", 0.1);
  task.needs.insert(task.needs.end(), {reference, second});
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_check(LibraryFile(context.needs[0]), range.first,
                open_result(context.needs[1], "ranking-reference"),
                open_result(context.needs[2], "second-reference").read("tasks"), out);
  });
}

Task proxy_errors_task(const PlannedLibrary& library, CaseRange range, const Anchor& anchor,
                       TaskIndex ranking, TaskIndex reference) {
  Task task = task_on(library, range, "proxy-errors", 4);
  task.needs.insert(task.needs.end(), {ranking, reference});
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    write_proxy_errors(LibraryFile(context.needs[0]), range, anchor,
                       open_result(context.needs[1], "ranking"),
                       open_result(context.needs[2], "ranking-reference"), out);
  });
}

}  // namespace residua
