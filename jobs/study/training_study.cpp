#include "jobs/study/training_study.hpp"

#include <format>
#include <map>
#include <memory>

#include "io/digest.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"
#include "jobs/study/grid.hpp"
#include "jobs/study/leaves.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {
namespace {

constexpr int reference_revision = 1;
constexpr int training_revision = 1;

/// A study's grid, with its problems' files by name.
struct Design {
  Grid grid;
  std::map<std::string, Value> problems{};
};

/// One run of the study, until it is known whether another forks from the same prefix.
struct Arm {
  Value::Table cell;
  Task task;
  /// Equal for the arms that can share a prefix, and empty for one that does not fork.
  std::string group{};
  double cost_from_fork = 0;
};

/// A job takes a hundred kilobytes, so a task keeps only the means to make its own again.
using JobMaker = std::function<TrainingJob()>;

TrainingJob job_of(const Design& design, const Value::Table& cell, int64_t seed) {
  Value given = design.problems.at(describe(cell.front().second));
  given.merge(design.grid.common);
  for (const auto& [axis, value] : cell) {
    if (axis == "problem") continue;
    Value setting;
    setting.set(axis, value);
    given.merge(setting);
  }
  given.merge(design.grid.flags);
  Settings(given).table("train");
  if (!given.find("train.method")) given.set("train.method", "native");
  given.set("train.seed", seed);
  return TrainingJob(given);
}

/// "burgers, soap, train.lr 0.001, seed 2", without the axes that do not vary.
std::string label_of(const Grid& grid, const Value::Table& cell, int64_t seed) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const auto& [axis, value] = cell[i];
    if (i > 0 && grid.axes[i].values.size() == 1) continue;
    parts.push_back(value.is<std::string>() ? describe(value) : axis + " " + describe(value));
  }
  return std::format("{}, seed {}", join(parts), seed);
}

/// The grid and the study's own settings, then `examples`.
std::string summary_of(const Grid& grid, const std::vector<std::string>& examples) {
  std::vector<std::string> axes;
  axes.reserve(grid.axes.size() + 1);
  for (const GridAxis& axis : grid.axes) axes.push_back(axis.name + " " + describe(axis.values));
  axes.push_back("seeds " + describe(Value::array_of(grid.seeds)));
  std::vector<std::string> lines{join(axes, " x ")};

  Value common = grid.common;
  common.merge(grid.flags);
  std::vector<std::string> settings;
  for (const auto& [key, value] : leaves_of(common))
    settings.push_back(key + "=" + describe(value));
  if (!settings.empty()) lines.push_back("with " + join(settings));
  lines.insert(lines.end(), examples.begin(), examples.end());
  return join(lines, "\n");
}

std::vector<TaskIndex> add_reference(const ReferenceJob& job, const std::string& problem,
                                     Plan& plan) {
  if (!job.available()) return {};
  const std::size_t known = plan.tasks().size();
  const TaskIndex task = plan.add({.kind = "reference",
                                   .revision = reference_revision,
                                   .settings = job.settings(),
                                   .inputs = job.inputs(),
                                   .label = problem + ", reference",
                                   .cost = job.cost(),
                                   .run = [job](const TaskContext& context) {
                                     job.write(context.out, job.solve(context.progress));
                                   }});
  // A file or a formula is quick to try, and its faults are the user's to mend before work starts.
  const bool is_given = job.source() == "file" || job.source() == "exact";
  if (task == known && is_given) job.solve(ignore_progress);
  return {task};
}

/// `make` gives `job` again.
Task training_task(const TrainingJob& job, const JobMaker& make, std::string label,
                   const std::vector<TaskIndex>& reference) {
  Value settings = job.settings();
  settings.erase("reference.file");  // It counts by its contents, through the task that reads it.
  return {.kind = "training",
          .revision = training_revision,
          .settings = std::move(settings),
          .needs = reference,
          .label = std::move(label),
          .cost = job.cost(0),
          .run = [make](const TaskContext& context) {
            TrainingFiles files{.out = context.out, .start = context.head_start};
            if (!context.needs.empty()) files.reference = context.needs.front();
            make().run(files, context.device, context.progress);
          }};
}

/// The tasks of native prefixes, by Arm::group.
using Prefixes = std::map<std::string, TaskIndex>;

/// Adds what one run needs: its reference, and its prefix unless it is native, since native runs
/// alone gain nothing from one.
Arm prepare_arm(const std::shared_ptr<const Design>& design, Value::Table cell, int64_t seed,
                Prefixes& prefixes, Plan& plan) {
  const JobMaker make = [design, cell, seed] { return job_of(*design, cell, seed); };
  const TrainingJob job = make();
  const std::vector<TaskIndex> reference =
      add_reference(job.reference(), describe(cell.front().second), plan);
  Arm arm{.cell = cell,
          .task = training_task(job, make, label_of(design->grid, cell, seed), reference)};
  arm.cell.emplace_back("seed", seed);
  if (job.fork_step() == 0 || job.fork_step() >= job.steps()) return arm;

  const TrainingJob prefix = job.prefix();
  arm.cost_from_fork = job.cost(job.fork_step());
  // With the reference, since one path can lead to two files from two folders.
  arm.group = Digest().add(to_json(prefix.settings())).hex();
  for (const TaskIndex task : reference) arm.group += plan.id(task);
  if (job.settings().at("train.method") != Value("native") && !prefixes.contains(arm.group)) {
    for (auto& [axis, value] : cell) {
      if (axis == "train.method") value = "native";
    }
    const JobMaker make_prefix = [make] { return make().prefix(); };
    const std::string label = label_of(design->grid, cell, seed) + ", up to the fork";
    prefixes[arm.group] = plan.add(training_task(prefix, make_prefix, label, reference));
  }
  return arm;
}

}  // namespace

void plan_training(const StudyFile& study, Plan& plan) {
  const auto design = std::make_shared<Design>(read_grid(study));
  const Grid& grid = design->grid;
  for (const Value& name : grid.axes.front().values) {
    design->problems[describe(name)] = read_settings_file(find_problem(name), study.scale);
  }

  std::vector<Arm> arms;
  Prefixes prefixes;
  std::vector<std::string> examples;
  std::string problem;
  for (const Value::Table& cell : grid.cells()) {
    if (problem != describe(cell.front().second)) {
      problem = describe(cell.front().second);
      const TrainingJob first = job_of(*design, cell, grid.seeds.front());
      examples.push_back(std::format("first run of {}: {}", problem, first.summary()));
    }
    for (const int64_t seed : grid.seeds) {
      arms.push_back(prepare_arm(design, cell, seed, prefixes, plan));
    }
  }

  for (Arm& arm : arms) {
    if (prefixes.contains(arm.group)) {
      arm.task.head_start = prefixes.at(arm.group);
      arm.task.cost = arm.cost_from_fork;
    }
    plan.report(std::move(arm.cell), {{"run", plan.add(std::move(arm.task))}});
  }
  plan.describe_study(summary_of(grid, examples), grid.report);
}

}  // namespace residua
