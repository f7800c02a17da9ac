#include "jobs/training/resume_compatibility.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "io/json.hpp"
#include "io/result_file.hpp"
#include "jobs/identity.hpp"
#include "jobs/training/data_files.hpp"

namespace residua {
namespace {

using Differences = std::vector<std::string>;

/// The settings that say how long a run is.
constexpr std::array budget_keys{"train.steps", "train.stop", "windows.trained"};
/// Those whose defaults follow the budget, and which change the steps that are taken.
constexpr std::array schedule_keys{"train.warmup", "train.hold", "train.decay_steps", "train.fork"};

/// Appends "train.lr was 0.01 and is now 0.02" for each setting under `path` that differs. One that
/// is on one side alone counts only `with_absent`, since it mostly follows from another.
void list_differences(const Value& stored, const Value& wanted, const std::string& path,
                      bool with_absent, Differences& differences) {
  if (canonical(stored) == canonical(wanted)) return;
  const auto text = [](const Value& value) {
    return value.is_null() ? "not set" : describe(value);
  };
  if (!stored.is<Value::Table>() || !wanted.is<Value::Table>()) {
    differences.push_back(std::format("{} was {} and is now {}", path, text(stored), text(wanted)));
    return;
  }
  const auto name = [&](const std::string& key) {
    return path.empty() ? key : std::format("{}.{}", path, key);
  };
  for (const auto& [key, value] : wanted.as<Value::Table>()) {
    const Value* old = stored.find(key);
    if (old || with_absent) {
      list_differences(old ? *old : Value(), value, name(key), with_absent, differences);
    }
  }
  for (const auto& [key, old] : stored.as<Value::Table>()) {
    if (with_absent && !wanted.find(key)) list_differences(old, {}, name(key), true, differences);
  }
}

Differences differences_between(const Value& stored, const Value& wanted) {
  Differences differences;
  list_differences(stored, wanted, "", false, differences);
  if (differences.empty()) list_differences(stored, wanted, "", true, differences);
  if (differences.empty() && canonical(stored) != canonical(wanted)) {
    differences.emplace_back("its equations, initial states or scores are in another order");
  }
  return differences;
}

Value without_budget(Value settings) {
  for (const char* key : budget_keys) settings.erase(key);
  for (const char* key : schedule_keys) settings.erase(key);
  settings.erase("train.score_every");
  return settings;
}

bool has_same_budget(const Value& a, const Value& b) {
  return std::ranges::all_of(budget_keys, [&](const char* key) {
    return a.find(key) && b.find(key) ? a.at(key) == b.at(key) : !a.find(key) && !b.find(key);
  });
}

bool has_same_stages(const Recipe& a, const Recipe& b, int64_t steps) {
  for (int64_t n = 0; n < steps; ++n) {
    if (a.schedule.stage_at(n, a.steps) != b.schedule.stage_at(n, b.steps)) return false;
  }
  return true;
}

bool has_same_rates(const Recipe& a, const Recipe& b, int64_t steps) {
  for (int64_t n = 0; n < steps; ++n) {
    if (a.rate(n) != b.rate(n)) return false;
  }
  return true;
}

InputError another_run(const Hdf5Reader& file, Differences differences,
                       const std::string& to_extend = "") {
  differences.resize(std::min<std::size_t>(differences.size(), 3));
  return InputError(
      {.file = file.path(),
       .cause = "holds another run: " + join(differences, "; "),
       .remedy = "give --out another name, or add --force to replace it" + to_extend});
}

void require_same_data(const TrainingJob& job, const Hdf5Reader& file, const Value& stored) {
  const std::vector<std::string> then = data_checksums(stored);
  const std::vector<std::string> now = data_checksums(job.settings());
  if (then.size() != now.size()) {
    throw another_run(
        file, {std::format("[[data]] had {} entries and now has {}", then.size(), now.size())});
  }
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (then[i] == now[i]) continue;
    const Path& path = job.data_files()[i];
    const std::string name = path.empty() ? std::format("table {}", i + 1) : path.string();
    throw another_run(file, {name + " is not the data that it learned from"});
  }
}

/// The stored run, resolved anew. So it compares with a job whatever defaults its release stored,
/// and in whatever order.
TrainingJob stored_job(const TrainingJob& job, const Hdf5Reader& file) {
  const Value settings = stored_settings(file);
  require_same_data(job, file, settings);
  try {
    return job.reread(settings);
  } catch (const InputError& failure) {
    const Fault& fault = failure.fault();
    throw another_run(
        file, {std::format("its settings do not apply here ({}: {})", fault.place, fault.cause)});
  }
}

/// Throws unless the first `done` steps of the earlier run are the job's.
void require_same_steps(const TrainingJob& job, const Hdf5Reader& file, const TrainingJob& earlier,
                        int64_t done) {
  const Recipe& now = job.recipe();
  const Recipe& then = earlier.recipe();
  const Value stored = without_data_paths(earlier.settings());
  Differences differences = differences_between(stored, without_data_paths(job.settings()));
  if (now.seconds || !has_same_stages(then, now, done)) {
    differences.front() += ", which moves its windows, stages or schedule";
    throw another_run(file, {differences.front()});
  }
  const bool forks_alike = stored.at("train.method") == Value("native") ||
                           std::min(then.fork, done) == std::min(now.fork, done);
  if (forks_alike && has_same_rates(then, now, done)) return;

  differences.clear();
  std::string flags;
  for (const char* key : schedule_keys) {
    list_differences(stored.at(key), job.settings().at(key), key, false, differences);
    const Value& old = stored.at(key);
    flags += std::format(" --set {}={}", key, old.number());
  }
  // With a fork and no method, `train` would start a new run as a native one.
  if (then.warm_start) flags += " --method " + describe(stored.at("train.method"));
  throw another_run(file, differences,
                    std::format(". Unless given, the schedule follows the number of steps. To "
                                "extend the run on its own, at a rate of {:.2g}, add{}",
                                then.rate(static_cast<double>(done)), flags));
}

}  // namespace

ResumeCompatibility require_same_or_shorter(const TrainingJob& job, const Hdf5Reader& stored) {
  const TrainingJob earlier = stored_job(job, stored);
  const Value then = without_data_paths(earlier.settings());
  const Value now = without_data_paths(job.settings());
  if (job.gauss_newton() && !earlier.gauss_newton()) {
    const std::string method = describe(then.at("train.method"));
    throw another_run(stored, {"its method is " + method},
                      ". To carry on with it, add --method " + method);
  }

  const Settings attributes(stored.attributes());
  const auto done = stored.read("state/steps", at::kLong).item<int64_t>();
  // Gauss-Newton plans its passes from its budget, so a short run does not begin a longer one.
  const bool is_shorter = !earlier.gauss_newton() && !has_same_budget(then, now) &&
                          done < job.steps() && attributes.text("status", "") != "diverged";
  Differences differences = is_shorter
                                ? differences_between(without_budget(then), without_budget(now))
                                : differences_between(then, now);
  const Value checksums = parse_json(attributes.text("input_checksums", "{}"), stored.path());
  for (const Path& input : job.reference().inputs()) {
    if (std::ranges::count(checksums.as<Value::Table>(), Value(checksum(input)),
                           &Value::Table::value_type::second) == 0) {
      differences.push_back(input.string() + " has changed");
    }
  }
  if (!differences.empty()) throw another_run(stored, differences);
  if (!is_shorter) return ResumeCompatibility::same;
  require_same_steps(job, stored, earlier, done);
  return ResumeCompatibility::shorter;
}

}  // namespace residua
