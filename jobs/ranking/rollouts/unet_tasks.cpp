#include "jobs/ranking/rollouts/unet_tasks.hpp"

#include <format>

#include "io/torch_file.hpp"
#include "jobs/study/task_checkpoints.hpp"
#include "jobs/study/writing_task.hpp"
#include "operators/fno.hpp"

namespace residua {
namespace {

const std::string run_kind = "unet-run";

std::string physics_of(const SampleSource& samples) {
  return describe(samples.layout().attributes.at("physics"));
}

/// Roughly, on one core: one step of one sample, within a batch. Gradients cost twice as much more.
double forward_seconds(const UnetSizes& sizes, const SampleLayout& layout, int64_t batch) {
  const int64_t products_per_cell = (sizes.dimensions == 1 ? 305 : 184) * sizes.width * sizes.width;
  const auto cells = static_cast<double>(c10::multiply_integers(layout.cells));
  return cells * (4e-11 * static_cast<double>(products_per_cell) + 4e-7) +
         1.5e-3 / static_cast<double>(batch);
}

/// The forward steps of a whole run, where a graded step counts three times.
double passes_of(const UnetRecipe& recipe, const RolloutStrategy& strategy,
                 const SampleSource& samples) {
  const int64_t steps = samples.layout().steps();
  const int64_t in_an_epoch =
      samples.count(SampleSplit::training) * (steps + 2 * recipe.graded_steps(strategy, steps)) +
      samples.count(SampleSplit::validation) * steps;
  return static_cast<double>(in_an_epoch) * static_cast<double>(recipe.epochs);
}

/// A run's task, with all that does not depend on its network. Every graded step of a batch keeps
/// its activations until the gradient is taken.
Task bare_run_task(const UnetRecipe& recipe, const RolloutStrategy& strategy,
                   const SampleSource& samples, double activations_per_cell, double weights) {
  const SampleLayout& layout = samples.layout();
  const auto cells = static_cast<double>(c10::multiply_integers(layout.cells));
  const auto frame_bytes = [&](double numbers_per_cell) {
    return static_cast<double>(c10::elementSize(recipe.precision)) * cells * numbers_per_cell;
  };
  const auto graded = static_cast<double>(recipe.graded_steps(strategy, layout.steps()));
  const double sample = frame_bytes(static_cast<double>(layout.frames * layout.fields));
  const auto count = static_cast<double>(samples.count(SampleSplit::training));
  const double batch = std::min(static_cast<double>(recipe.batch), count);
  const double on_device = training_bytes_per_weight * weights +
                           batch * (2 * sample + graded * frame_bytes(activations_per_cell));
  return {.kind = run_kind,
          .memory = on_device + 2 * batch * sample + std::min(count * sample, 1e9),
          .gpu_memory = on_device,
          .uses_gpu = true,
          .keeps_checkpoints = true};
}

void write_run(const UnetProblem& problem, int64_t steps, const RandomStream& random,
               const TaskContext& context, ResultWriter& out) {
  const Stopwatch clock;
  const UnetFit fit =
      fit_unet(problem, random, context.device, context.progress, checkpoints_of(context));
  out.write("timing/seconds", clock.seconds());
  out.write("weights", fit.tensors);
  out.write("best_epoch", fit.best_epoch);
  out.write("loss", at::tensor(fit.losses, at::kDouble));
  out.write("validation_losses", at::tensor(fit.validation_losses, at::kDouble));
  const RolloutStrategy whole_rollouts{};
  const double summed = validation_loss(*problem.network(fit.tensors, context.device),
                                        problem.validation, whole_rollouts, problem.recipe);
  out.write("validation_loss", summed / static_cast<double>(steps));
  if (fit.best_epoch == 0) mark_diverged(out, "no epoch has a finite validation loss");
}

NamedUnet read_run(const PlannedUnet& planned, const Path& path) {
  const Hdf5Reader run = open_result(path, run_kind);
  return {.name = planned.name,
          .weights = run.read_state("weights"),
          .validation_loss = run.read("validation_loss").item<double>(),
          .source = path,
          .substitute = planned.substitute};
}

void write_frames(const PdebenchFile& file, CaseRange samples, bool with_states,
                  const Progress& progress, ResultWriter& out) {
  for (int64_t row = 0; row < samples.count; ++row) {
    const Tensor states = file.solution(samples.first + row).unsqueeze(0);
    const Tensor task = states.select(1, -1).to(at::kDouble);
    std::vector<std::pair<std::string, Tensor>> entries = {{"coarse", task}, {"fine", task}};
    if (with_states) entries.emplace_back("states", states);
    for (const auto& [name, entry] : entries) {
      std::vector<int64_t> shape = entry.sizes().vec();
      shape.front() = samples.count;
      if (row == 0) out.reserve(name, shape, entry.scalar_type());
      out.write_rows(name, row, entry);
    }
    progress(static_cast<double>(row + 1) / static_cast<double>(samples.count), "");
  }
}

/// Completes a `bare_run_task`, and adds it as the task of `run`.
PlannedUnet add_run(Task task, PlannedUnet run, const UnetTraining& training,
                    const RolloutStrategy& strategy, int64_t seed, const SampleSource& samples,
                    Plan& plan) {
  task.label = std::format("{}, {}, seed {}", physics_of(samples), run.name, seed);
  task.settings.merge(Value::Table{{"strategy", std::string(strategy.name)}, {"seed", seed}});
  if (!strategy.sees_truth) task.settings.erase("train.noise");
  if (!strategy.pushes_forward) task.settings.erase("train.pushforward_steps");
  const SampleSet taught = samples.plan(SampleSplit::training, plan);
  const SampleSet checked = samples.plan(SampleSplit::validation, plan);
  taught.feed(task, "training");
  checked.feed(task, "validation");

  const int64_t steps = samples.layout().steps();
  const auto write = [=](const TaskContext& context, ResultWriter& out) {
    SampleReader problems(taught, context.needs);
    SampleReader checks(checked, std::span(context.needs).subspan(taught.parts.size()));
    write_run({.sizes = training.sizes,
               .strategy = strategy,
               .recipe = training.recipe,
               .training = problems.trajectories(),
               .validation = checks.trajectories(),
               .substitute = run.substitute},
              steps, RandomStream(seed).child("unet").child(strategy.name), context, out);
    problems.require_unchanged();
    checks.require_unchanged();
  };
  run.run = plan.add(writing_task(task, write));
  return run;
}

}  // namespace

UnetTraining::UnetTraining(const Settings& study, const SampleLayout& layout)
    : sizes{.dimensions = std::ssize(layout.cells),
            .inputs = pdebench_history * layout.fields,
            .outputs = layout.fields,
            .width = study.table("operator").integer("width", 32, {.min = 1, .max = 256})},
      recipe(study.table("train")) {
  study.table("operator").choice("kind", "unet", {"unet"});
  settings = Value::Table{{"operator", study.table("operator").resolved()},
                          {"train", study.table("train").resolved()}};
  if (!study.has("fno")) return;
  fno = read_fno(study.table("fno"),
                 {.grid = layout.cells, .inputs = sizes.inputs, .outputs = sizes.outputs});
  fno_settings = study.table("fno").resolved();
}

std::string UnetTraining::name_of(const RolloutStrategy& strategy) const {
  if (strategy.pushes_forward) return std::format("Unet-PF-{}", recipe.pushforward_steps);
  return strategy.sees_truth ? "Unet-1-step" : "Unet-AR";
}

NamedUnet read_unet_checkpoint(const PlannedUnet& unet) {
  TorchCheckpoint saved = read_torch_checkpoint(unet.checkpoint);
  return {.name = unet.name,
          .weights = std::move(saved.weights),
          .validation_loss = saved.loss,
          .source = unet.checkpoint};
}

PlannedUnet plan_unet_run(const UnetTraining& training, const RolloutStrategy& strategy,
                          int64_t seed, const SampleSource& samples, Plan& plan) {
  Task task =
      bare_run_task(training.recipe, strategy, samples, unet_activations_per_cell(training.sizes),
                    static_cast<double>(unet_weight_count(training.sizes)));
  task.settings = training.settings;
  task.cost = forward_seconds(training.sizes, samples.layout(), training.recipe.batch) *
              passes_of(training.recipe, strategy, samples);
  return add_run(std::move(task), {.name = training.name_of(strategy)}, training, strategy, seed,
                 samples, plan);
}

PlannedUnet plan_fno_run(const UnetTraining& training, int64_t seed, const SampleSource& samples,
                         Plan& plan) {
  const RolloutStrategy& strategy = rollout_strategies[1];
  const auto size = [&](const char* key) { return training.fno_settings.at(key).number(); };
  const double activations = 2 * ((size("depth") + 1) * size("width") + size("head_width")) +
                             static_cast<double>(2 * training.sizes.inputs);
  Task task =
      bare_run_task(training.recipe, strategy, samples, activations, training.fno->weight_count());
  task.settings =
      Value::Table{{"fno", training.fno_settings}, {"train", training.settings.at("train")}};
  task.cost =
      training.fno->seconds_per_example() / 3 * passes_of(training.recipe, strategy, samples);
  return add_run(std::move(task), {.name = "FNO", .substitute = training.fno}, training, strategy,
                 seed, samples, plan);
}

TaskIndex plan_rollouts(const std::string& name, const std::vector<PlannedUnet>& unets,
                        const UnetSizes& sizes, const SampleSource& samples, Plan& plan) {
  const SampleSet set = samples.plan(SampleSplit::evaluation, plan);
  const int64_t passes = std::ssize(unets) * set.range.count * samples.layout().steps();
  Task task{.kind = "library",
            .settings = Value::Table{{"physics", physics_of(samples)},
                                     {"unets", Value::array_of(names_of(unets))}},
            .label = name + ", library",
            .cost = forward_seconds(sizes, samples.layout(), 1) * static_cast<double>(passes),
            .uses_gpu = true};
  set.feed(task, "evaluation");
  for (const PlannedUnet& unet : unets) {
    if (unet.run) {
      task.needs.push_back(*unet.run);
    } else {
      task.inputs.push_back(unet.checkpoint);
    }
  }
  return plan.add(writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    std::vector<NamedUnet> networks;
    networks.reserve(unets.size());
    std::size_t need = set.parts.size();
    for (const PlannedUnet& unet : unets) {
      networks.push_back(unet.run ? read_run(unet, context.needs.at(need++))
                                  : read_unet_checkpoint(unet));
    }
    SampleReader reader(set, context.needs);
    write_unet_library(reader.file(), set.range, networks, context.device, out, context.progress);
    reader.require_unchanged();
  }));
}

TaskIndex plan_frames(CaseRange range, bool with_states, const SampleSource& samples, Plan& plan) {
  constexpr double seconds_per_value = 2e-8;
  const SampleLayout& layout = samples.layout();
  const int64_t values = c10::multiply_integers(layout.cells) * layout.fields * layout.frames;
  const SampleSet set = samples.plan(SampleSplit::evaluation, plan);
  Task task{.kind = "ranking-reference",
            .settings = Value::Table{{"first_case", range.first},
                                     {"cases", range.count},
                                     {"with_states", with_states}},
            .label = std::format("{}, references, cases {} to {}", physics_of(samples), range.first,
                                 range.end() - 1),
            .cost = seconds_per_value * static_cast<double>(values * range.count)};
  set.feed(task, "evaluation");
  return plan.add(writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    SampleReader reader(set, context.needs);
    write_frames(reader.file(), {.first = set.range.first + range.first, .count = range.count},
                 with_states, context.progress, out);
    reader.require_unchanged();
  }));
}

}  // namespace residua
