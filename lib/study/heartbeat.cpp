#include "study/heartbeat.hpp"

#include <algorithm>
#include <condition_variable>
#include <format>
#include <limits>
#include <mutex>
#include <random>

#include "io/json.hpp"
#include "study/folder.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds between_beats(5);

Path file_of(const Path& folder, const std::string& run) {
  return folder / "runs" / (run + ".json");
}

Value encode(const RunStatus& run_status) {
  Value::Array tasks;
  for (const auto& [id, progress] : run_status.tasks) {
    tasks.emplace_back(
        Value::Table{{"id", id}, {"share", progress.share}, {"seconds", progress.seconds}});
  }
  return Value::Table{{"process", run_status.process.as_value()},
                      {"ranks", run_status.ranks},
                      {"pace", run_status.pace},
                      {"tasks", std::move(tasks)}};
}

std::optional<RunStatus> read_run_status(const Path& file) {
  try {
    const Value json = parse_json(read_text(file), file);
    RunStatus run_status{.process = ProcessId::from(json.at("process")),
                         .ranks = json.at("ranks").as<int64_t>(),
                         .pace = json.at("pace").number()};
    for (const Value& task : json.at("tasks").as<Value::Array>()) {
      run_status.tasks[task.at("id").as<std::string>()] = {.share = task.at("share").number(),
                                                           .seconds = task.at("seconds").number()};
    }
    return run_status;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string new_run_name() {
  const ProcessId& process = ProcessId::own();
  return std::format("{}-{}-{:x}", file_stem(process.host), process.pid, std::random_device()());
}

Heartbeat::Heartbeat(const Path& folder, const std::string& run,
                     std::function<RunStatus()> run_status)
    : file_(file_of(folder, run)), run_status_(std::move(run_status)) {
  beat();
  thread_ = std::jthread([this](const std::stop_token& end) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, end, between_beats, [&] { return end.stop_requested(); })) beat();
  });
}

Heartbeat::~Heartbeat() {
  thread_ = {};
  std::error_code absent;
  fs::remove(file_, absent);
}

void Heartbeat::beat() const {
  try {
    write_text(file_, to_json(encode(run_status_())) + "\n");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The next beat may get through, and the tasks report a lasting fault.
  }
}

RunWatch::RunWatch(const Path& folder, double timeout)
    : folder_(folder), timeout_(timeout), clock_(folder / "runs") {}

double RunWatch::seconds_unchanged(const Path& file) {
  std::error_code absent;
  const fs::file_time_type written = fs::last_write_time(file, absent);
  if (absent) return std::numeric_limits<double>::infinity();
  // Only at first sight does a clock matter; a change that is seen needs none.
  const auto seen = changes_.find(file);
  if (seen == changes_.end()) {
    changes_[file] = {.written = written, .age = std::max(0.0, clock_.seconds_since(written))};
  } else if (seen->second.written != written) {
    seen->second = {.written = written, .age = 0};
  }
  return changes_[file].age + changes_[file].since.seconds();
}

bool RunWatch::is_alive(const ProcessId& process, const std::string& run, const Path& sign) {
  if (const std::optional<bool> known = process.is_alive()) return *known;
  return seconds_unchanged(file_of(folder_, run)) < timeout_ || seconds_unchanged(sign) < timeout_;
}

std::map<std::string, RunStatus> RunWatch::all() const {
  std::map<std::string, RunStatus> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_ / "runs", absent)) {
    if (entry.path().extension() != ".json") continue;
    if (auto run_status = read_run_status(entry.path()))
      runs[entry.path().stem()] = *std::move(run_status);
  }
  return runs;
}

std::map<std::string, RunStatus> RunWatch::living() {
  std::map<std::string, RunStatus> runs = all();
  std::erase_if(runs, [&](const auto& run) {
    return !is_alive(run.second.process, run.first, file_of(folder_, run.first));
  });
  return runs;
}

void RunWatch::remove_dead() {
  for (const auto& [run, run_status] : all()) {
    std::error_code absent;
    const Path file = file_of(folder_, run);
    if (!is_alive(run_status.process, run, file)) fs::remove(file, absent);
  }
}

}  // namespace residua
