#include "jobs/study/training_study.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <memory>
#include <optional>

#include "io/toml.hpp"
#include "jobs/identity.hpp"
#include "jobs/shipped.hpp"
#include "jobs/study/grid.hpp"
#include "jobs/study/pointwise_task.hpp"
#include "jobs/study/study_summary.hpp"
#include "jobs/study/training_tasks.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/job_reader.hpp"

namespace residua {
namespace {

/// A study's grid, with its problems' files by name.
struct Design {
  Grid grid;
  std::map<std::string, Value> problems{};
  /// That of the cells which name neither an optimizer nor a method, if they must share one.
  std::optional<std::string> shared_method{};
};

/// One run of the study, until it is known whether another forks from the same prefix.
struct Arm {
  Value::Table cell;
  int64_t seed;
  JobMaker make;
  Task task;
  /// Equal for the arms that can share a prefix, and empty for one that does not fork.
  std::string group{};
  double cost_from_fork = 0;
};

Value settings_of(const Design& design, const Value::Table& cell) {
  return design.grid.settings_of(cell, design.problems.at(describe(cell.front().second)));
}

/// A sweep over an optimizer's setting, such as a rate, is native. A sweep over networks uses the
/// polish for all if any is too large for Gauss-Newton.
std::optional<std::string> shared_method_of(const Design& design) {
  bool varies_model = false;
  for (const GridAxis& axis : design.grid.axes) {
    if (axis.name.find('.') != std::string::npos && is_for_optimizers(axis.name)) return "native";
    varies_model |= axis.name == "model" || axis.name.starts_with("model.");
  }
  const auto is_polished = [&](const Value::Table& cell) {
    return best_method(settings_of(design, cell)) == "polish";
  };
  if (varies_model && std::ranges::any_of(design.grid.cells(), is_polished)) return "polish";
  return std::nullopt;
}

Design read_design(const StudyFile& study) {
  Design design{.grid = read_grid(study)};
  for (const Value& name : design.grid.axes.front().values) {
    design.problems[describe(name)] = read_settings_file(find_problem(name), study.scale);
  }
  design.shared_method = shared_method_of(design);
  return design;
}

Value given_for(const Design& design, const Value::Table& cell, int64_t seed) {
  Value given = settings_of(design, cell);
  if (const Settings train = Settings(given).table("train"); train.has("time")) {
    throw train.error("time",
                      "a run that stops by the clock cannot be reproduced, as a study's must",
                      "give train.steps; to compare at equal time, set equal_time = true");
  }
  if (design.shared_method && !given.find("train.method") && best_method(given) != "native") {
    given.set("train.method", *design.shared_method);
  }
  given.set("train.seed", seed);
  return with_best_recipe(std::move(given));
}

TrainingJob job_of(const Design& design, const Value::Table& cell, int64_t seed) {
  return TrainingJob(given_for(design, cell, seed));
}

/// The main settings of each problem's first run, and how its observations were read.
std::vector<std::string> describe_first_runs(const Design& design) {
  std::vector<std::string> lines;
  std::string last_problem;
  for (const Value::Table& cell : design.grid.cells()) {
    const std::string problem = describe(cell.front().second);
    if (std::exchange(last_problem, problem) == problem) continue;
    const TrainingJob job = job_of(design, cell, design.grid.seeds.front());
    lines.push_back(std::format("first run of {}: {}", problem, job.summary()));
    for (const std::string& note : job.problem().data_notes) lines.push_back("note: " + note);
    if (const std::vector<std::string> unused = job.unused_keys(); !unused.empty()) {
      lines.push_back("note: Gauss-Newton has no use for " + join(unused));
    }
  }
  return lines;
}

/// How the study falls short of its paper scale, if its file gives it another size there.
std::vector<std::string> shortfall_of(StudyFile study, const Design& design) {
  if (study.paper_settings == study.settings) return {};
  study.settings = study.paper_settings;
  study.scale = "paper";
  try {
    const Design full = read_design(study);
    const std::string omitted = describe_omissions(design.grid, full.grid);
    const Value::Table cell = full.grid.cells().front();
    return {"left out of the paper scale: " + (omitted.empty() ? "no cell or seed" : omitted),
            std::format("first run of {} at paper scale: {}", describe(cell.front().second),
                        job_of(full, cell, full.grid.seeds.front()).summary())};
  } catch (const InputError&) {
    return {};  // Its faults are reported when that scale is asked for.
  }
}

std::string summary_of(const StudyFile& study, const Design& design) {
  std::vector<std::string> lines = describe_grid(design.grid);
  if (design.grid.equal_time) lines.emplace_back("and a baseline stretched to each arm's time");
  for (std::string& line : describe_first_runs(design)) lines.push_back(std::move(line));
  for (std::string& line : shortfall_of(study, design)) lines.push_back(std::move(line));
  return join(lines, "\n");
}

/// The tasks of native prefixes, by Arm::group.
using Prefixes = std::map<std::string, TaskIndex>;

bool names_a_method(const Design& design) {
  return std::ranges::any_of(design.grid.cells(), [&](const Value::Table& cell) {
    return given_for(design, cell, 0).at("train.method") != Value("native");
  });
}

/// What the runs of one cell share. Reading a job is slow, and its seed changes nothing else in it.
struct CellJobs {
  Value::Table cell;
  TrainingJob job;
  std::vector<TaskIndex> reference{};
  /// Absent if no run of the study would start from it.
  std::optional<TrainingJob> prefix{};
  /// With a seed, Arm::group.
  std::string group{};
};

/// Adds the cell's reference.
CellJobs prepare_cell(const Design& design, const Value::Table& cell, bool has_methods,
                      JobReader& reader, Plan& plan) {
  CellJobs jobs{.cell = cell,
                .job = reader.read(given_for(design, cell, design.grid.seeds.front()))};
  const TrainingJob& job = jobs.job;
  jobs.reference = add_reference(job.reference(), describe(cell.front().second), plan);
  if (!has_methods || job.fork_step() == 0 || job.fork_step() >= job.steps()) return jobs;
  // With the reference, since one path can lead to two files from two folders.
  jobs.group = canonical_digest(jobs.prefix.emplace(job.prefix()).settings());
  for (const TaskIndex task : jobs.reference) jobs.group += plan.id(task);
  return jobs;
}

/// Adds a run's prefix unless it is native, since a prefix saves nothing without another method.
Arm prepare_arm(const std::shared_ptr<const Design>& design, const CellJobs& jobs, int64_t seed,
                Prefixes& prefixes, Plan& plan) {
  const auto seeded_task = [&](const TrainingJob& job, const JobMaker& make, std::string label) {
    Task task = training_task(job, make, std::move(label), jobs.reference);
    task.settings.set("train.seed", seed);
    return task;
  };
  const TrainingJob& job = jobs.job;
  Value::Table cell = jobs.cell;
  const JobMaker make = [design, cell, seed] { return job_of(*design, cell, seed); };
  Arm arm{.cell = cell,
          .seed = seed,
          .make = make,
          .task = seeded_task(job, make, label_of(design->grid, cell, seed))};
  if (!jobs.prefix) return arm;

  arm.cost_from_fork = job.cost(job.fork_step());
  arm.group = std::format("{} {}", jobs.group, seed);
  if (job.settings().at("train.method") != Value("native") && !prefixes.contains(arm.group)) {
    for (auto& [axis, value] : cell) {
      if (axis == "train.method") value = "native";
    }
    const JobMaker make_prefix = [make] { return make().prefix(); };
    const std::string label = label_of(design->grid, cell, seed) + ", up to the fork";
    prefixes[arm.group] = plan.add(seeded_task(*jobs.prefix, make_prefix, label));
  }
  return arm;
}

Value coordinates_of(Value::Table cell, int64_t seed) {
  cell.emplace_back("seed", seed);
  return cell;
}

/// The study's runs, by their described coordinates.
using PlannedRuns = std::map<std::string, PlannedRun>;

/// Adds what the study asks for beyond the two runs of a pair. It is reported at the baseline's
/// coordinates, with the arm's task as one more.
void compare_with_baseline(const Grid& grid, const Arm& arm, const PlannedRuns& runs,
                           const Path& study, Plan& plan) {
  const Value::Table baseline_cell = grid.baseline_of(arm.cell);
  if (baseline_cell == arm.cell) return;
  Value coordinates = coordinates_of(baseline_cell, arm.seed);
  const PlannedRun& run = runs.at(describe(coordinates_of(arm.cell, arm.seed)));
  const PlannedRun& baseline = runs.at(describe(coordinates));
  coordinates["beside"] = plan.id(run.task);
  if (grid.equal_time) {
    plan.report(coordinates, {{"stretched", add_stretched_run(run, baseline, plan)}});
  }
  if (grid.pointwise) {
    plan.report(coordinates, {{"wins", add_pointwise_task(run, baseline, study, plan)}});
  }
}

}  // namespace

void plan_training(const StudyFile& study, Plan& plan) {
  const auto design = std::make_shared<const Design>(read_design(study));
  const Grid& grid = design->grid;

  std::vector<Arm> arms;
  Prefixes prefixes;
  JobReader reader;
  const bool has_methods = names_a_method(*design);
  for (const Value::Table& cell : grid.cells()) {
    const CellJobs jobs = prepare_cell(*design, cell, has_methods, reader, plan);
    for (const int64_t seed : grid.seeds) {
      arms.push_back(prepare_arm(design, jobs, seed, prefixes, plan));
    }
  }

  PlannedRuns runs;
  for (Arm& arm : arms) {
    PlannedRun run{
        .task = 0, .make = arm.make, .label = arm.task.label, .whole_cost = arm.task.cost};
    if (prefixes.contains(arm.group)) {
      arm.task.head_start = prefixes.at(arm.group);
      arm.task.cost = arm.cost_from_fork;
    }
    run.task = plan.add(std::move(arm.task));
    const Value coordinates = coordinates_of(arm.cell, arm.seed);
    plan.report(coordinates, {{"run", run.task}});
    runs.emplace(describe(coordinates), std::move(run));
  }
  for (const Arm& arm : arms) compare_with_baseline(grid, arm, runs, study.path, plan);
  plan.describe_study(summary_of(study, *design), grid.report);
}

}  // namespace residua
