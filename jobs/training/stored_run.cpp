#include "jobs/training/stored_run.hpp"

#include "io/result_file.hpp"
#include "jobs/training/resume_compatibility.hpp"

namespace residua {
namespace {

/// Whether the job can carry on from what it is going to replace.
bool carries_on_from(const TrainingJob& job, const Output& out) {
  if (!require_replaceable(out)) return false;
  try {
    require_same_or_shorter(job, open_result(out.path, out.kind));
    return true;
  } catch (const InputError&) {
    if (!out.is_forced) throw;
    return false;
  }
}

}  // namespace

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
  summary.estimated_error = if_there("estimated_error");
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

std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path) {
  try {
    const Hdf5Reader result = open_result(path, "training");
    if (require_same_or_shorter(job, result) == ResumeCompatibility::shorter) return std::nullopt;
    return read_summary(result);
  } catch (const InputError&) {
    return std::nullopt;  // `starting_point` gives the reason, unless the path is free.
  }
}

Path checkpoint_beside(const Path& out) { return out.string() + ".checkpoint"; }

bool is_checkpoint_of(const TrainingJob& job, const Path& path) {
  if (!exists(path)) return false;
  try {
    const Hdf5Reader checkpoint = open_result(path, "checkpoint");
    checkpoint.read_state("state");
    return require_same_or_shorter(job, checkpoint) == ResumeCompatibility::same;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Path> starting_point(const TrainingJob& job, const Output& out) {
  Output checkpoint = out;
  checkpoint.path = checkpoint_beside(out.path);
  checkpoint.kind = "checkpoint";
  const bool extends = carries_on_from(job, out);
  if (carries_on_from(job, checkpoint)) return checkpoint.path;
  return extends ? std::optional(out.path) : std::nullopt;
}

Value by_name(const std::vector<std::string>& names, const Tensor& numbers) {
  Value table = Value::Table{};
  for (int64_t i = 0; i < std::ssize(names); ++i) table[names[i]] = numbers[i].item<double>();
  return table;
}

Value gate_counts(const State& gates) {
  Value counts;
  for (const char* name : {"attempted", "certified", "triggered", "proposed", "accepted"}) {
    counts[name] = 0;
  }
  for (const auto& [name, tensor] : gates.entries()) {
    if (tensor.dim() == 0) counts[name] = gates.count(name);
  }
  return counts;
}

}  // namespace residua
