#include "jobs/study/training_study.hpp"

#include <format>
#include <map>
#include <set>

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

/// One run of the study.
struct Arm {
  Value::Table cell;
  std::string label;
  TrainingJob job;
  /// What it needs: its reference, if it has one.
  std::vector<TaskIndex> needs;
  /// Equal for the arms that can share a prefix, and empty for one that does not fork.
  std::string group{};
};

Value settings_of(const Grid& grid, const Value& problem, const Value::Table& cell, int64_t seed) {
  Value given = problem;
  given.merge(grid.common);
  for (const auto& [axis, value] : cell) {
    if (axis == "problem") continue;
    Value setting;
    setting.set(axis, value);
    given.merge(setting);
  }
  given.merge(grid.flags);
  Settings(given).table("train");
  if (!given.find("train.method")) given.set("train.method", "native");
  given.set("train.seed", seed);
  return given;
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

/// The reference's file is covered by its contents, through the task that reads it.
Value without_paths(Value settings) {
  settings.erase("reference.file");
  return settings;
}

TaskIndex add_training(const TrainingJob& job, std::string label, std::vector<TaskIndex> needs,
                       std::optional<TaskIndex> prefix, Plan& plan) {
  return plan.add({.kind = "training",
                   .revision = training_revision,
                   .settings = without_paths(job.settings()),
                   .needs = std::move(needs),
                   .head_start = prefix,
                   .label = std::move(label),
                   .cost = job.cost(prefix ? job.fork_step() : 0),
                   .run = [job](const TaskContext& context) {
                     TrainingFiles files{.out = context.out, .start = context.head_start};
                     if (!context.needs.empty()) files.reference = context.needs.front();
                     job.run(files, context.device, context.progress);
                   }});
}

}  // namespace

void plan_training(const StudyFile& study, Plan& plan) {
  const Grid grid = read_grid(study);
  std::map<std::string, Value> problems;
  for (const Value& name : grid.axes.front().values) {
    problems[describe(name)] = read_settings_file(find_problem(name), study.scale);
  }

  std::vector<Arm> arms;
  std::map<std::string, TaskIndex> prefixes;
  std::vector<std::string> examples;
  std::set<std::string> exemplified;
  for (const Value::Table& cell : grid.cells()) {
    const std::string problem = describe(cell.front().second);
    for (const int64_t seed : grid.seeds) {
      const TrainingJob job(settings_of(grid, problems.at(problem), cell, seed));
      if (exemplified.insert(problem).second) {
        examples.push_back(std::format("first run of {}: {}", problem, job.summary()));
      }
      Arm arm{.cell = cell,
              .label = label_of(grid, cell, seed),
              .job = job,
              .needs = add_reference(job.reference(), problem, plan)};
      arm.cell.emplace_back("seed", seed);

      if (0 < job.fork_step() && job.fork_step() < job.steps()) {
        const TrainingJob prefix = job.prefix();
        // With the reference, since one path can lead to two files from two folders.
        arm.group = Digest().add(to_json(prefix.settings())).hex();
        for (const TaskIndex need : arm.needs) arm.group += plan.id(need);
        // Native runs alone gain nothing from a prefix.
        if (job.settings().at("train.method") != Value("native") && !prefixes.contains(arm.group)) {
          Value::Table shared = cell;
          for (auto& [axis, value] : shared) {
            if (axis == "train.method") value = "native";
          }
          const std::string label = label_of(grid, shared, seed) + ", up to the fork";
          prefixes[arm.group] = add_training(prefix, label, arm.needs, std::nullopt, plan);
        }
      }
      arms.push_back(std::move(arm));
    }
  }

  for (const Arm& arm : arms) {
    std::optional<TaskIndex> prefix;
    if (prefixes.contains(arm.group)) prefix = prefixes.at(arm.group);
    plan.report(arm.cell, {{"run", add_training(arm.job, arm.label, arm.needs, prefix, plan)}});
  }
  plan.describe_study(summary_of(grid, examples), grid.report);
}

}  // namespace residua
