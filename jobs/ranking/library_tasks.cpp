#include "jobs/ranking/library_tasks.hpp"

#include <cmath>

#include "jobs/ranking/writing_task.hpp"

namespace residua {
namespace {

std::string checkpoint_group(int64_t epoch) { return std::format("epoch_{}", epoch); }

Examples read_examples(const Hdf5Reader& file, const std::string& split) {
  return {.channels = file.read(split + "/channels"), .targets = file.read(split + "/targets")};
}

void write_examples(const Benchmark& benchmark, const TaskContext& context, ResultWriter& out) {
  const int64_t total = benchmark.training_count + benchmark.validation_count;
  int64_t done = 0;
  for (const auto& [split, count] : {std::pair("training", benchmark.training_count),
                                     std::pair("validation", benchmark.validation_count)}) {
    const CaseSequence cases{.seed = benchmark.input_seed, .split = split};
    std::vector<Tensor> channels;
    std::vector<Tensor> targets;
    for (int64_t index = 0; index < count; ++index) {
      const CaseInputs inputs = cases.draw(*benchmark.generator, index);
      channels.push_back(benchmark.generator->encode(inputs));
      targets.push_back(benchmark.family->truncate(benchmark.family->solve(inputs, 1)));
      context.progress(static_cast<double>(++done) / static_cast<double>(total), "");
    }
    out.write(std::format("{}/channels", split), at::stack(channels));
    out.write(std::format("{}/targets", split), at::stack(targets));
  }
}

void write_run(const Benchmark& benchmark, const RandomStream& random, const TaskContext& context,
               ResultWriter& out) {
  const Hdf5Reader examples = open_result(context.needs.front(), "operator-examples");
  const Surrogate surrogate = benchmark.surrogate();
  const Stopwatch clock;
  const Fit fit = fit_operator(surrogate, read_examples(examples, "training"), benchmark.recipe,
                               random, context.device, context.progress);
  out.write("timing/seconds", clock.seconds());
  out.write("loss", at::tensor(fit.losses, at::kDouble));
  if (!std::isfinite(fit.losses.back())) mark_diverged(out, "the loss is not finite");

  const Examples validation = read_examples(examples, "validation");
  for (std::size_t i = 0; i < fit.checkpoints.size(); ++i) {
    const std::string group = checkpoint_group(benchmark.recipe.epochs[i]);
    const Tensor predicted =
        surrogate.predict(fit.checkpoints[i], validation.channels, context.device);
    out.write(group + "/weights", fit.checkpoints[i]);
    out.write(group + "/validation_loss", at::mse_loss(predicted, validation.targets));
  }
}

void write_library(const Benchmark& benchmark, const TaskContext& context, ResultWriter& out) {
  const Value attributes = benchmark.generator->attributes();
  for (const auto& [name, value] : attributes.as<Value::Table>()) out.set_attribute(name, value);

  std::map<std::string, std::vector<Tensor>> columns;
  std::vector<Tensor> encoded;
  std::vector<std::string> stratum_names;
  for (int64_t index = 0; index < benchmark.case_count(); ++index) {
    const CaseInputs inputs = benchmark.evaluation_case(index);
    for (const auto& [name, value] : inputs) columns[name].push_back(value);
    encoded.push_back(benchmark.generator->encode(inputs));
    stratum_names.emplace_back(benchmark.stratum_of(index).name);
  }
  for (const auto& [name, column] : columns) out.write("inputs/" + name, at::stack(column));
  out.write("stratum", stratum_names);

  const Tensor channels = at::stack(encoded);
  for (int64_t run = 0; run < benchmark.runs; ++run) {
    const Hdf5Reader trained = open_result(context.needs.at(run), "operator-run");
    for (const int64_t epoch : benchmark.recipe.epochs) {
      const State weights = trained.read_state(checkpoint_group(epoch) + "/weights");
      out.write("candidates/" + benchmark.candidate_name(run, epoch),
                benchmark.surrogate().predict(weights, channels, context.device));
    }
  }
}

}  // namespace

Task examples_task(const SharedBenchmark& benchmark) {
  Value settings = benchmark->case_settings;
  settings.set("inputs.training", benchmark->training_count);
  settings.set("inputs.validation", benchmark->validation_count);
  return writing_task(
      {.kind = "operator-examples",
       .settings = settings,
       .label = describe(settings.at("physics")) + ", training examples",
       .cost = solve_seconds * (benchmark->training_count + benchmark->validation_count)},
      [benchmark](const TaskContext& context, ResultWriter& out) {
        write_examples(*benchmark, context, out);
      });
}

Task run_task(const SharedBenchmark& benchmark, int64_t seed, int64_t run, TaskIndex examples) {
  constexpr double seconds_per_example = 3.3e-4;
  Value settings = benchmark->run_settings;
  settings["seed"] = seed;
  settings["run"] = run;
  const RandomStream random = RandomStream(seed).child("operator").child(run);
  return writing_task(
      {.kind = "operator-run",
       .settings = settings,
       .needs = {examples},
       .label =
           std::format("{}, {}, seed {}, run {}", describe(benchmark->case_settings.at("physics")),
                       describe(settings.at("operator.kind")), seed, run),
       .cost = seconds_per_example * benchmark->training_count * benchmark->recipe.epochs.back()},
      [benchmark, random](const TaskContext& context, ResultWriter& out) {
        write_run(*benchmark, random, context, out);
      });
}

Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs) {
  Value settings = benchmark->case_settings;
  settings.set("inputs.per_stratum", benchmark->per_stratum);
  settings["seed"] = seed;
  return writing_task(
      {.kind = "library",
       .settings = settings,
       .needs = std::move(runs),
       .label = std::format("{}, library of seed {}", describe(settings.at("physics")), seed)},
      [benchmark](const TaskContext& context, ResultWriter& out) {
        write_library(*benchmark, context, out);
      });
}

}  // namespace residua
