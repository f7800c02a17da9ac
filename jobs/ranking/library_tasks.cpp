#include "jobs/ranking/library_tasks.hpp"

#include <cmath>

#include "jobs/ranking/second_reference.hpp"
#include "jobs/study/task_checkpoints.hpp"
#include "jobs/study/writing_task.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

std::string checkpoint_group(int64_t epoch) { return std::format("epoch_{}", epoch); }

/// "burgers, fno"
std::string name_of(const Benchmark& benchmark) {
  return std::format("{}, {}", describe(benchmark.case_settings.at("physics")),
                     describe(benchmark.run_settings.at("operator.kind")));
}

Examples read_examples(const Hdf5Reader& file, const std::string& split) {
  return {.channels = file.read(split + "/channels"), .targets = file.read(split + "/targets")};
}

/// The bytes of the training examples, in float64.
double examples_memory(const Benchmark& benchmark) {
  const Signature signature = benchmark.generator->signature();
  return 8.0 * benchmark.training_count * (signature.inputs + signature.outputs) *
         c10::multiply_integers(signature.grid);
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
                               random, context.device, context.progress, checkpoints_of(context));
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

/// The weights of every checkpoint of the runs that a task needs, by candidate name.
std::vector<std::pair<std::string, State>> read_models(const Benchmark& benchmark,
                                                       const TaskContext& context) {
  std::vector<std::pair<std::string, State>> models;
  for (int64_t run = 0; run < benchmark.runs; ++run) {
    const Hdf5Reader trained = open_result(context.needs.at(run), "operator-run");
    for (const int64_t epoch : benchmark.recipe.epochs) {
      models.emplace_back(benchmark.candidate_name(run, epoch),
                          trained.read_state(checkpoint_group(epoch) + "/weights"));
    }
  }
  return models;
}

void write_library(const Benchmark& benchmark, const CaseSet& cases, const TaskContext& context,
                   ResultWriter& out) {
  const Value attributes = benchmark.generator->attributes();
  for (const auto& [name, value] : attributes.as<Value::Table>()) out.set_attribute(name, value);

  std::map<std::string, std::vector<Tensor>> columns;
  std::vector<Tensor> encoded;
  std::vector<std::string> stratum_names;
  for (int64_t index = 0; index < cases.size(); ++index) {
    const CaseInputs inputs = benchmark.draw(cases, index);
    for (const auto& [name, value] : inputs) columns[name].push_back(value);
    encoded.push_back(benchmark.generator->encode(inputs));
    stratum_names.emplace_back(cases.stratum_of(index).name);
  }
  for (const auto& [name, column] : columns) out.write("inputs/" + name, at::stack(column));
  out.write("stratum", stratum_names);

  const Tensor channels = at::stack(encoded);
  for (const auto& [name, weights] : read_models(benchmark, context)) {
    context.progress(0, name);
    out.write("candidates/" + name,
              benchmark.surrogate().predict(weights, channels, context.device));
  }
}

/// The mean over the validation cases of |C u - y_i|^2, with u solved on the task grid.
void write_validation_losses(const Benchmark& benchmark, const TaskContext& context,
                             ResultWriter& out) {
  const CaseSet cases{.split = "validation",
                      .strata = {in_distribution},
                      .per_stratum = benchmark.validation_count};
  std::vector<Tensor> encoded;
  encoded.reserve(cases.size());
  for (int64_t index = 0; index < cases.size(); ++index) {
    encoded.push_back(benchmark.generator->encode(benchmark.draw(cases, index)));
  }
  const auto models = read_models(benchmark, context);
  std::vector<Tensor> by_model;
  by_model.reserve(models.size());
  for (const auto& [name, weights] : models) {
    by_model.push_back(benchmark.surrogate().predict(weights, at::stack(encoded), context.device));
  }
  const Tensor predictions = at::stack(by_model, 1);  // [cases, N, prediction]

  Tensor sums = at::zeros({std::ssize(models)}, at::kDouble);
  for (int64_t index = 0; index < cases.size(); ++index) {
    const LibraryCase read{.inputs = benchmark.draw(cases, index),
                           .predictions = predictions[index]};
    const std::unique_ptr<Physics> physics = benchmark.family->pose(read.inputs);
    sums +=
        squared_distances(physics->task(benchmark.family->solve(read.inputs, 1)),
                          tasks_of(*physics, lifted_states(*physics, read)), physics->weights());
    context.progress(static_cast<double>(index + 1) / static_cast<double>(cases.size()), "");
  }
  for (int64_t i = 0; const auto& [name, weights] : models) {
    out.set_attribute("candidates/" + name, "validation_loss",
                      (sums[i++] / cases.size()).item<double>());
  }
}

Task bare_library_task(const Benchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs,
                       const CaseSet& cases) {
  Value settings = benchmark.case_settings;
  settings.set("inputs.per_stratum", cases.per_stratum);
  settings["seed"] = seed;
  return {.kind = "library",
          .settings = settings,
          .needs = std::move(runs),
          .label = std::format("{}, library of seed {}", name_of(benchmark), seed),
          .uses_gpu = true};
}

void write_references(const Benchmark& benchmark, CaseRange range, bool with_states,
                      const TaskContext& context, ResultWriter& out) {
  std::vector<Tensor> coarse;
  std::vector<Tensor> fine;
  std::vector<Tensor> states;
  for (int64_t row = 0; row < range.count; ++row) {
    const CaseInputs inputs = benchmark.evaluation_case(range.first + row);
    const std::unique_ptr<Physics> physics = benchmark.family->pose(inputs);
    const std::array solved = benchmark.reference.solve(inputs);
    coarse.push_back(physics->task(solved[0]).clone());
    fine.push_back(physics->task(solved[1]).clone());
    if (with_states) states.push_back(solved[1]);
    context.progress(static_cast<double>(row + 1) / static_cast<double>(range.count), "");
  }
  out.write("coarse", at::stack(coarse));
  out.write("fine", at::stack(fine));
  if (with_states) out.write("states", at::stack(states));
}

}  // namespace

Task examples_task(const SharedBenchmark& benchmark) {
  Value settings = benchmark->case_settings;
  settings.set("inputs.training", benchmark->training_count);
  settings.set("inputs.validation", benchmark->validation_count);
  return writing_task({.kind = "operator-examples",
                       .settings = settings,
                       .label = describe(settings.at("physics")) + ", training examples",
                       .cost = benchmark->seconds_per_solve() *
                               (benchmark->training_count + benchmark->validation_count),
                       .memory = examples_memory(*benchmark)},
                      [benchmark](const TaskContext& context, ResultWriter& out) {
                        write_examples(*benchmark, context, out);
                      });
}

Task run_task(const SharedBenchmark& benchmark, int64_t seed, int64_t run, TaskIndex examples) {
  Value settings = benchmark->run_settings;
  settings["seed"] = seed;
  settings["run"] = run;
  const RandomStream random = RandomStream(seed).child("operator").child(run);
  const double weight_bytes = training_bytes_per_weight * benchmark->network->weight_count();
  return writing_task({.kind = "operator-run",
                       .settings = settings,
                       .needs = {examples},
                       .label = std::format("{}, seed {}, run {}", name_of(*benchmark), seed, run),
                       .cost = benchmark->network->seconds_per_example() *
                               benchmark->training_count * benchmark->recipe.epochs.back(),
                       .memory = examples_memory(*benchmark) + weight_bytes,
                       .gpu_memory = weight_bytes,
                       .uses_gpu = true,
                       .keeps_checkpoints = true},
                      [benchmark, random](const TaskContext& context, ResultWriter& out) {
                        write_run(*benchmark, random, context, out);
                      });
}

Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs) {
  Task task = bare_library_task(*benchmark, seed, std::move(runs), benchmark->evaluation());
  task.cost += benchmark->seconds_per_solve() * benchmark->validation_count;
  return writing_task(task, [benchmark](const TaskContext& context, ResultWriter& out) {
    write_library(*benchmark, benchmark->evaluation(), context, out);
    write_validation_losses(*benchmark, context, out);
  });
}

Task library_task(const SharedBenchmark& benchmark, int64_t seed, std::vector<TaskIndex> runs,
                  const CaseSet& cases) {
  Task task = bare_library_task(*benchmark, seed, std::move(runs), cases);
  task.settings.set("inputs.split", cases.split);
  task.settings.set("inputs.strata", Value::array_of(names_of(cases.strata)));
  task.label += ", " + cases.split;
  return writing_task(task, [benchmark, cases](const TaskContext& context, ResultWriter& out) {
    write_library(*benchmark, cases, context, out);
  });
}

Task reference_task(const SharedBenchmark& benchmark, CaseRange range, bool with_states) {
  Value settings = benchmark->case_settings;
  settings["reference"] = benchmark->reference.settings();
  settings["stratum"] = std::string(benchmark->stratum_of(range.first).name);
  settings["first_input"] = range.first % benchmark->per_stratum;
  settings["cases"] = range.count;
  if (with_states) settings["states"] = true;
  return writing_task(
      {.kind = "ranking-reference",
       .settings = settings,
       .label = std::format("{}, references, cases {} to {}", describe(settings.at("physics")),
                            range.first, range.end() - 1),
       .cost = benchmark->reference.seconds() * range.count},
      [=](const TaskContext& context, ResultWriter& out) {
        write_references(*benchmark, range, with_states, context, out);
      });
}

Task second_reference_task(const SharedBenchmark& benchmark, CaseRange range) {
  Value settings = benchmark->case_settings;
  settings["stratum"] = std::string(benchmark->stratum_of(range.first).name);
  settings["cases"] = range.count;
  const auto write = [=](const TaskContext& context, ResultWriter& out) {
    const std::vector<int64_t> shape = benchmark->family->task_shape();
    std::vector<Tensor> tasks;
    for (int64_t row = 0; row < range.count; ++row) {
      const CaseInputs inputs = benchmark->evaluation_case(range.first + row);
      tasks.push_back(
          second_reference(benchmark->generator->attributes(), inputs, shape[0]).reshape(shape));
      context.progress(static_cast<double>(row + 1) / static_cast<double>(range.count), "");
    }
    out.write("tasks", at::stack(tasks));
  };
  return writing_task(
      {.kind = "second-reference",
       .settings = settings,
       .label = std::format("{}, a second method, cases {} to {}", describe(settings.at("physics")),
                            range.first, range.end() - 1),
       .cost = 0.5 * static_cast<double>(range.count)},
      write);
}

}  // namespace residua
