#include "jobs/training/run_verdict.hpp"

#include <format>

#include "io/json.hpp"
#include "pinn/assessment/verdict.hpp"

namespace residua {
namespace {

/// A table of numbers, or of such tables, as datasets under a group.
void write_number_table(ResultWriter& file, const std::string& group, const Value& table) {
  for (const auto& [name, entry] : table.as<Value::Table>()) {
    const std::string path = std::format("{}/{}", group, name);
    entry.is_number() ? file.write(path, entry.number()) : write_number_table(file, path, entry);
  }
}

Value read_number_table(const Hdf5Reader& file, const std::string& group) {
  Value table = Value::Table{};
  if (!file.has_group(group)) return table;
  for (const std::string& name : file.members(group)) {
    const std::string path = std::format("{}/{}", group, name);
    table[name] = file.has_group(path) ? read_number_table(file, path)
                                       : Value(file.read(path).item<double>());
  }
  return table;
}

}  // namespace

void add_verdict(const Problem& problem, const std::vector<TrainedWindow>& windows,
                 const Assessment& assessment, TrainingSummary& summary) {
  Verdict verdict = judge(problem, windows, assessment, summary.ending);
  summary.estimated_error = assessment.error();
  summary.verdict = std::move(verdict.name);
  summary.warnings = std::move(verdict.warnings);
  const std::vector<std::string> names = names_of(problem.learned);
  summary.parameter_errors = by_name(names, assessment.parameters.standard_errors);
  for (int64_t j = 0; j < std::ssize(names); ++j) {
    summary.parameter_correlations[names[j]] =
        by_name(names, assessment.parameters.correlations[j]);
  }
}

void add_divergence_verdict(const TrainingJob& job, TrainingSummary& summary) {
  summary.verdict = "failed";
  summary.warnings = {
      std::format("{}\n  fix: {}check that the expressions are finite on the whole domain",
                  summary.cause, job.gauss_newton() ? "" : "lower train.lr, and ")};
}

bool has_given_budget(const TrainingJob& job) {
  const bool has_stage_lengths = !job.gauss_newton() && job.was_given("curriculum");
  return has_stage_lengths || job.was_given("steps") || job.was_given("time") ||
         job.was_given("stop");
}

bool counts_as_failure(const TrainingJob& job, const TrainingSummary& summary) {
  const bool is_tolerated = summary.ending == "tolerance" && summary.estimated_error > failed_above;
  return summary.diverged ||
         (summary.verdict == "failed" && !has_given_budget(job) && !is_tolerated);
}

void write_verdict(ResultWriter& file, const TrainingSummary& summary) {
  if (summary.estimated_error) file.write("estimated_error", *summary.estimated_error);
  if (summary.verdict.empty()) return;
  file.set_attribute("verdict", summary.verdict);
  file.set_attribute("warnings", Value::array_of(summary.warnings));
  write_number_table(file, "parameter_errors", summary.parameter_errors);
  write_number_table(file, "parameter_correlations", summary.parameter_correlations);
  file.write("timing/estimate_seconds", summary.estimate_seconds);
}

void read_verdict(const Hdf5Reader& file, TrainingSummary& summary) {
  if (file.has_dataset("estimated_error")) {
    summary.estimated_error = file.read("estimated_error").item<double>();
  }
  const Settings attributes(file.attributes());
  if (!attributes.has("verdict")) return;
  summary.verdict = attributes.text("verdict", "");
  const Value warnings = parse_json(attributes.text("warnings", "[]"), file.path());
  for (const Value& warning : warnings.as<Value::Array>()) {
    summary.warnings.push_back(warning.as<std::string>());
  }
  summary.parameter_errors = read_number_table(file, "parameter_errors");
  summary.parameter_correlations = read_number_table(file, "parameter_correlations");
  summary.estimate_seconds = file.read("timing/estimate_seconds").item<double>();
}

}  // namespace residua
