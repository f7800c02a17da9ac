#include "study/attempts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <format>
#include <fstream>

#include "io/json.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

/// By CrashRecord::Kind.
constexpr std::array<std::string_view, 4> kind_names{"crashed", "out of memory", "vanished",
                                                     "killed"};

/// After this long untouched, a temporary whose writer has no attempt is taken for abandoned.
constexpr double abandoned_seconds = 3600;

std::string encode(const Attempt& attempt) {
  return to_json(Value::Table{{"run", attempt.run},
                              {"process", attempt.process.as_value()},
                              {"alone", attempt.is_alone},
                              {"checkpoint", attempt.checkpoint},
                              {"memory_kills", attempt.memory_kills}}) +
         "\n";
}

std::optional<Attempt> read_attempt(const Path& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  try {
    const Value json = parse_json(line, path);
    Attempt attempt{.run = json.at("run").as<std::string>(),
                    .process = ProcessId::from(json.at("process")),
                    .is_alone = json.at("alone").as<bool>(),
                    .checkpoint = json.at("checkpoint").as<std::string>(),
                    .memory_kills = json.at("memory_kills").as<int64_t>()};
    std::getline(file, attempt.note);
    return attempt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string encode(const std::vector<CrashRecord>& crashes) {
  Value::Array list;
  for (const CrashRecord& crash : crashes) {
    list.emplace_back(
        Value::Table{{"run", crash.run},
                     {"manner", std::string(kind_names.at(static_cast<std::size_t>(crash.kind)))},
                     {"signal", crash.signal},
                     {"alone", crash.was_alone},
                     {"checkpoint", crash.checkpoint}});
  }
  return to_json(list) + "\n";
}

std::vector<CrashRecord> read_crashes(const Path& path) {
  if (std::error_code absent; !fs::exists(path, absent)) return {};
  try {
    std::vector<CrashRecord> crashes;
    const Value list = parse_json(read_text(path), path);
    for (const Value& entry : list.as<Value::Array>()) {
      const auto text = [&](const char* key) { return entry.at(key).as<std::string>(); };
      const auto* kind = std::ranges::find(kind_names, text("manner"));
      if (kind == kind_names.end()) continue;
      crashes.push_back({.run = text("run"),
                         .kind = static_cast<CrashRecord::Kind>(kind - kind_names.begin()),
                         .signal = text("signal"),
                         .was_alone = entry.at("alone").as<bool>(),
                         .checkpoint = text("checkpoint")});
    }
    return crashes;
  } catch (const std::exception&) {
    return {};
  }
}

bool has_crashed(const Attempt& attempt) { return attempt.note.starts_with("SIG"); }

/// Nothing for a process that was told to stop, as a launcher tells the rest when one rank dies.
std::optional<CrashRecord> crash_of(const Attempt& attempt) {
  CrashRecord crash{
      .run = attempt.run, .was_alone = attempt.is_alone, .checkpoint = attempt.checkpoint};
  if (has_crashed(attempt)) {
    crash.kind = CrashRecord::Kind::crashed;
    crash.signal = attempt.note;
  } else if (!attempt.note.empty()) {
    return std::nullopt;
  } else if (!attempt.process.is_local()) {
    crash.kind = CrashRecord::Kind::vanished;
  } else if (memory_kills() > attempt.memory_kills) {
    crash.kind = CrashRecord::Kind::out_of_memory;
  }
  return crash;
}

/// Returns false if the file exists. Of several processes that try at once, one succeeds.
bool create_file(const Path& path, const std::string& text) {
  const auto create = [&] { return ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666); };
  int descriptor = create();
  if (descriptor < 0 && errno == ENOENT) {
    fs::create_directories(path.parent_path());
    descriptor = create();
  }
  if (descriptor < 0 && errno == EEXIST) return false;
  if (descriptor < 0) throw write_failure(path);
  errno = ENOSPC;  // The cause of a short write.
  const bool is_whole = ::write(descriptor, text.data(), text.size()) == std::ssize(text);
  if (::close(descriptor) == 0 && is_whole) return true;
  const int cause = errno;
  ::unlink(path.c_str());
  errno = cause;
  throw write_failure(path);
}

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) files.push_back(entry.path());
  return files;
}

}  // namespace

bool Attempts::is_alive(const std::string& id, const Attempt& attempt) {
  // Noting a crash changed the file, which must not count as a heartbeat when the job restarts.
  if (has_crashed(attempt) && !attempt.process.is_local()) return false;
  return watch_.is_alive(attempt.process, attempt.run, file(id));
}

std::optional<std::string> Attempts::begin(const std::string& id, const Attempt& attempt) {
  const std::string text = encode(attempt);
  if (create_file(file(id), text)) return std::nullopt;
  const std::optional<Attempt> other = read_attempt(file(id));
  if (other) unreadable_.erase(id);
  if (other && other->run != attempt.run && is_alive(id, *other)) {
    return std::format("process {} on {}", other->process.pid, other->process.host);
  }
  if (other) {
    record_crash(id, *other);
  } else if (!unreadable_.insert(id).second) {  // At first sight it may be half written.
    fs::remove(file(id));
    unreadable_.erase(id);
  }
  if (create_file(file(id), text)) return std::nullopt;
  return "another process";
}

void Attempts::end(const std::string& id, const std::string& run) const {
  // A run that took this one for dead may have put its own there.
  const std::optional<Attempt> attempt = read_attempt(file(id));
  if (std::error_code absent; attempt && attempt->run == run) fs::remove(file(id), absent);
}

std::map<std::string, Attempt> Attempts::running() {
  std::map<std::string, Attempt> attempts;
  for (const Path& path : files_in(folder_ / "running")) {
    const std::optional<Attempt> attempt = read_attempt(path);
    if (attempt && is_alive(path.filename(), *attempt)) attempts[path.filename()] = *attempt;
  }
  return attempts;
}

std::vector<CrashRecord> Attempts::crashes(const std::string& id) {
  std::vector<CrashRecord> crashes = read_crashes(crashes_file(id));
  const std::optional<Attempt> attempt = read_attempt(file(id));
  if (attempt && std::ranges::count(crashes, attempt->run, &CrashRecord::run) == 0 &&
      !is_alive(id, *attempt)) {
    if (const std::optional<CrashRecord> crash = crash_of(*attempt)) crashes.push_back(*crash);
  }
  return crashes;
}

std::set<std::string> Attempts::crash_candidates() const {
  std::set<std::string> ids;
  for (const Path& path : files_in(folder_ / "running")) ids.insert(path.filename());
  for (const Path& path : files_in(folder_ / "deaths")) ids.insert(path.stem());
  return ids;
}

void Attempts::forget_crashes(const std::string& id) const {
  std::error_code absent;
  fs::remove(crashes_file(id), absent);
}

void Attempts::record_crash(const std::string& id, const Attempt& attempt) {
  if (std::vector<CrashRecord> all = crashes(id); !all.empty()) {
    const std::string latest = all.back().checkpoint;
    std::erase_if(all, [&](const CrashRecord& crash) { return crash.checkpoint != latest; });
    write_text(crashes_file(id), encode(all));
  }
  end(id, attempt.run);
}

void Attempts::clear_away() {
  // Listed before the attempts, each of which is older than its temporaries.
  std::vector<Path> temporaries;
  for (const char* name : {"tasks", "checkpoints", "failures", "studies", "runs", "deaths"}) {
    for (const Path& path : files_in(folder_ / name)) {
      if (writer_of_temporary(path)) temporaries.push_back(path);
    }
  }
  std::set<std::pair<std::string, int64_t>> writers;
  for (const auto& [id, attempt] : running()) {
    writers.emplace(attempt.process.host, attempt.process.pid);
  }
  FolderClock clock(folder_ / "runs");
  for (const Path& path : temporaries) {
    const auto [host, pid] = *writer_of_temporary(path);
    std::error_code gone;
    const fs::file_time_type written = fs::last_write_time(path, gone);
    if (gone || writers.contains({host, pid})) continue;
    const bool is_dead = host == ProcessId::own().host && !has_process(pid);
    if (is_dead || clock.seconds_since(written) > abandoned_seconds) fs::remove(path, gone);
  }

  // Only now, since on a full disk the temporaries may have held the space that this needs.
  for (const Path& path : files_in(folder_ / "running")) {
    const std::optional<Attempt> attempt = read_attempt(path);
    if (attempt && !is_alive(path.filename(), *attempt)) record_crash(path.filename(), *attempt);
  }
  watch_.remove_dead();
}

}  // namespace residua
