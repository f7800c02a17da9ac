#include "jobs/training/run_file.hpp"

#include <algorithm>
#include <array>

#include "io/result_file.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/run_verdict.hpp"

namespace residua {
namespace {

/// Any other group of a result is part of the method's record.
constexpr std::array<std::string_view, 7> common_groups{
    "history", "observations", "parameter_correlations", "parameter_errors", "parameters",
    "state",   "timing"};

void write_history(ResultWriter& file, const History& history) {
  file.write("history", history.series());
  file.write("timing/history_seconds", at::tensor(history.seconds()));
}

History read_history(const Hdf5Reader& file) {
  std::vector<double> seconds = read_back(file.read("timing/history_seconds"));
  if (seconds.empty()) return {};
  return {file.read_state("history"), std::move(seconds)};
}

/// The numbers of a table. Shape: [keys].
Tensor numbers_in(const Value& table) {
  std::vector<double> numbers;
  for (const auto& [name, number] : table.as<Value::Table>()) numbers.push_back(number.number());
  return at::tensor(numbers);
}

void write_gauss_newton_summary(ResultWriter& file, const TrainingSummary& summary) {
  file.set_attribute("ending", summary.ending);
  file.write("window_sizes", at::tensor(summary.window_sizes));
  if (!summary.rel_l2_by_window.empty()) {
    file.write("rel_l2_by_window", at::tensor(summary.rel_l2_by_window));
  }
}

}  // namespace

std::vector<Path> unchanged_inputs(const TrainingJob& job) {
  std::vector<Path> inputs = job.reference().inputs();
  const std::vector<std::string> checksums = data_checksums(job.settings());
  for (std::size_t i = 0; i < checksums.size(); ++i) {
    const Path& file = job.data_files()[i];
    if (is_regular_file(file) && checksum(file) == checksums[i]) inputs.push_back(file);
  }
  return inputs;
}

void write_run(const Path& path, const TrainingResult& run, const std::vector<Path>& inputs) {
  const TrainingSummary& summary = run.summary;
  ResultWriter file(
      path, {.kind = "training", .settings = run.settings, .inputs = inputs, .device = run.device});
  file.set_attribute("status", summary.status());
  if (summary.diverged) file.set_attribute("cause", summary.cause);
  file.set_attribute("seed", run.settings.at("train.seed"));
  file.set_attribute("parameter_hash", summary.parameter_hash);
  if (summary.reference_error) file.set_attribute("reference_error", *summary.reference_error);
  file.write("steps", summary.steps);
  if (summary.rel_l2) file.write("rel_l2", *summary.rel_l2);
  if (summary.rel_l2_averaged) file.write("rel_l2_averaged", *summary.rel_l2_averaged);
  file.write("family_names", run.family_names);
  file.write("score_names", run.score_names);
  if (const Tensor residuals = numbers_in(summary.residuals); residuals.numel() > 0) {
    file.write("residuals", residuals);
  }
  for (const auto& [name, value] : summary.parameters.as<Value::Table>()) {
    file.write("parameters/" + name, value.number());
  }

  for (const auto& [name, count] : summary.gates.as<Value::Table>()) {
    file.write("gates/" + name, count.as<int64_t>());
  }
  for (const auto& [name, tensor] : run.method_record.entries()) {
    if (!name.starts_with("gates/") || tensor.dim() > 0) file.write(name, tensor);
  }
  if (names_gauss_newton(run.settings)) write_gauss_newton_summary(file, summary);
  write_verdict(file, summary);
  file.write("observations", run.observations);

  write_history(file, run.history);
  file.write("state", run.state);
  file.write("timing/seconds", summary.seconds);
  file.write("timing/ms_per_step", summary.ms_per_step);
  file.commit();
}

TrainingResult read_run(const Path& path) {
  const Hdf5Reader file = open_result(path, "training");
  TrainingResult run{.settings = stored_settings(file),
                     .summary = read_summary(file),
                     .family_names = file.read_texts("family_names"),
                     .score_names = file.read_texts("score_names"),
                     .history = read_history(file),
                     .state = file.read_state("state")};
  if (file.has_group("observations")) run.observations = file.read_state("observations");
  for (const std::string& name : file.members("")) {
    if (file.has_group(name) && std::ranges::count(common_groups, name) == 0) {
      run.method_record.put(name, file.read_state(name));
    }
  }
  return run;
}

TrainingSummary read_summary(const Hdf5Reader& result) {
  const Settings attributes(result.attributes());
  const auto scalar = [&](const std::string& name) { return result.read(name).item<double>(); };
  const auto if_there = [&](const std::string& name) {
    return result.has_dataset(name) ? std::optional(scalar(name)) : std::nullopt;
  };
  TrainingSummary summary{.diverged = attributes.text("status", "") == "diverged",
                          .cause = attributes.text("cause", ""),
                          .steps = result.read("steps", at::kLong).item<int64_t>(),
                          .rel_l2 = if_there("rel_l2"),
                          .rel_l2_averaged = if_there("rel_l2_averaged"),
                          .seconds = scalar("timing/seconds"),
                          .ms_per_step = scalar("timing/ms_per_step"),
                          .parameter_hash = attributes.text("parameter_hash", ""),
                          .gates = gate_counts(result.read_state("gates"))};
  if (result.has_group("parameters")) {
    for (const std::string& name : result.members("parameters")) {
      summary.parameters[name] = scalar("parameters/" + name);
    }
  }
  if (result.has_dataset("residuals")) {
    summary.residuals = by_name(result.read_texts("family_names"), result.read("residuals"));
  }
  summary.ending = attributes.text("ending", "");
  read_verdict(result, summary);
  if (result.has_dataset("window_sizes")) {
    const std::vector<double> sizes = read_back(result.read("window_sizes"));
    summary.window_sizes.assign(sizes.begin(), sizes.end());
  }
  if (!summary.rel_l2) return summary;
  if (result.has_dataset("rel_l2_by_window")) {
    summary.rel_l2_by_window = read_back(result.read("rel_l2_by_window"));
  }
  summary.rel_l2_by_score =
      by_name(result.read_texts("score_names"), result.read("history/rel_l2_by_score")[-1]);
  if (result.has_dataset("history/rel_l2_by_window")) {
    const auto reached = result.read("state/window", at::kLong).item<int64_t>() + 1;
    summary.rel_l2_by_window =
        read_back(result.read("history/rel_l2_by_window")[-1].slice(0, 0, reached));
  }
  if (attributes.has("reference_error")) {
    summary.reference_error = attributes.number("reference_error", 0);
  }
  return summary;
}

TrainedModel read_trained_model(const Path& path, TrainedModel::Which parameters,
                                at::Device device) {
  return TrainedModel(read_run(path), parameters, device);
}

std::function<void(const TrainingSnapshot&)> checkpoint_writer(const TrainingJob& job, Path path,
                                                               at::Device device) {
  return [&job, path = std::move(path), device](const TrainingSnapshot& snapshot) {
    ResultWriter file(path, {.kind = "checkpoint",
                             .settings = job.settings(),
                             .inputs = unchanged_inputs(job),
                             .device = device});
    write_history(file, snapshot.history);
    file.write("state", snapshot.state);
    file.write("timing/seconds", snapshot.seconds);
    file.commit();
  };
}

TrainingSnapshot read_snapshot(const Hdf5Reader& file) {
  return {.state = file.read_state("state"),
          .history = read_history(file),
          .seconds = file.read("timing/seconds").item<double>(),
          .is_checkpoint = file.attributes().at("kind") == Value("checkpoint")};
}

}  // namespace residua
