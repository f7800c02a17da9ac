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

Value encode(const Pulse& pulse) {
  Value::Array tasks;
  for (const auto& [id, headway] : pulse.tasks) {
    tasks.emplace_back(
        Value::Table{{"id", id}, {"share", headway.share}, {"seconds", headway.seconds}});
  }
  return Value::Table{{"process", pulse.process.as_value()},
                      {"ranks", pulse.ranks},
                      {"pace", pulse.pace},
                      {"tasks", std::move(tasks)}};
}

std::optional<Pulse> read_pulse(const Path& file) {
  try {
    const Value json = parse_json(read_text(file), file);
    Pulse pulse{.process = ProcessMark::from(json.at("process")),
                .ranks = json.at("ranks").as<int64_t>(),
                .pace = json.at("pace").number()};
    for (const Value& task : json.at("tasks").as<Value::Array>()) {
      pulse.tasks[task.at("id").as<std::string>()] = {.share = task.at("share").number(),
                                                      .seconds = task.at("seconds").number()};
    }
    return pulse;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string new_run_name() {
  const ProcessMark& process = ProcessMark::own();
  return std::format("{}-{}-{:x}", file_stem(process.host), process.pid, std::random_device()());
}

Heartbeat::Heartbeat(const Path& folder, const std::string& run, std::function<Pulse()> pulse)
    : file_(file_of(folder, run)), pulse_(std::move(pulse)) {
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
    write_text(file_, to_json(encode(pulse_())) + "\n");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The next beat may get through, and the tasks report a lasting fault.
  }
}

RunWatch::RunWatch(const Path& folder, double patience)
    : folder_(folder), patience_(patience), clock_(folder / "runs") {}

double RunWatch::silence_of(const Path& file) {
  std::error_code absent;
  const fs::file_time_type written = fs::last_write_time(file, absent);
  if (absent) return std::numeric_limits<double>::infinity();
  // Only at first sight does a clock matter; a change that is seen needs none.
  const auto seen = sightings_.find(file);
  if (seen == sightings_.end()) {
    sightings_[file] = {.written = written, .age = std::max(0.0, clock_.seconds_since(written))};
  } else if (seen->second.written != written) {
    seen->second = {.written = written, .age = 0};
  }
  return sightings_[file].age + sightings_[file].since.seconds();
}

bool RunWatch::is_alive(const ProcessMark& process, const std::string& run, const Path& sign) {
  if (const std::optional<bool> known = process.is_alive()) return *known;
  return silence_of(file_of(folder_, run)) < patience_ || silence_of(sign) < patience_;
}

std::map<std::string, Pulse> RunWatch::all() const {
  std::map<std::string, Pulse> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_ / "runs", absent)) {
    if (entry.path().extension() != ".json") continue;
    if (auto pulse = read_pulse(entry.path())) runs[entry.path().stem()] = *std::move(pulse);
  }
  return runs;
}

std::map<std::string, Pulse> RunWatch::living() {
  std::map<std::string, Pulse> runs = all();
  std::erase_if(runs, [&](const auto& run) {
    return !is_alive(run.second.process, run.first, file_of(folder_, run.first));
  });
  return runs;
}

void RunWatch::remove_dead() {
  for (const auto& [run, pulse] : all()) {
    std::error_code absent;
    const Path file = file_of(folder_, run);
    if (!is_alive(pulse.process, run, file)) fs::remove(file, absent);
  }
}

}  // namespace residua
