#include "jobs/training/stored_run.hpp"

#include <format>

#include "io/output_path.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// Appends "train.lr was 0.01 and is now 0.02" for each setting under `path` that both have.
void list_differences(const Value& stored, const Value& wanted, const std::string& path,
                      std::vector<std::string>& differences) {
  if (stored == wanted) return;
  const std::size_t before = differences.size();
  if (wanted.is<Value::Table>()) {
    for (const auto& [key, value] : wanted.as<Value::Table>()) {
      const std::string name = path.empty() ? key : std::format("{}.{}", path, key);
      if (const Value* old = stored.find(key)) list_differences(*old, value, name, differences);
    }
  }
  if (differences.size() > before) return;
  differences.push_back(path.empty() ? "it is of another problem"
                                     : std::format("{} was {} and is now {}", path,
                                                   describe(stored), describe(wanted)));
}

}  // namespace

TrainingSummary read_summary(const Hdf5Reader& result) {
  const Settings attributes(result.attributes());
  const auto scalar = [&](const std::string& name) { return result.read(name).item<double>(); };
  const auto if_there = [&](const std::string& name) {
    return result.has_dataset(name) ? std::optional(scalar(name)) : std::nullopt;
  };
  return {.diverged = attributes.text("status", "") == "diverged",
          .cause = attributes.text("cause", ""),
          .steps = result.read("steps", at::kLong).item<int64_t>(),
          .rel_l2 = if_there("rel_l2"),
          .rel_l2_averaged = if_there("rel_l2_averaged"),
          .seconds = scalar("timing/seconds"),
          .ms_per_step = scalar("timing/ms_per_step"),
          .parameter_hash = attributes.text("parameter_hash", ""),
          .gates = gate_counts(result.read_state("gates"))};
}

std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path) {
  if (!require_output_path(path, "training")) return std::nullopt;
  const Hdf5Reader result = open_result(path, "training");
  std::vector<std::string> differences;
  list_differences(stored_settings(result), job.settings(), "", differences);
  const std::string checksums = Settings(result.attributes()).text("input_checksums", "");
  for (const Path& input : job.reference().inputs()) {
    if (checksums.find(checksum(input)) == std::string::npos)
      differences.push_back(input.string() + " has changed");
  }
  if (differences.empty()) return read_summary(result);
  differences.resize(std::min<std::size_t>(differences.size(), 3));
  throw InputError({.file = path,
                    .cause = "holds another run: " + join(differences, "; "),
                    .remedy = "give --out another name, or remove this file"});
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
