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

/// By CrashRecord::Manner.
constexpr std::array<std::string_view, 4> manners{"crashed", "out of memory", "vanished", "killed"};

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
                    .process = ProcessMark::from(json.at("process")),
                    .is_alone = json.at("alone").as<bool>(),
                    .checkpoint = json.at("checkpoint").as<std::string>(),
                    .memory_kills = json.at("memory_kills").as<int64_t>()};
    std::getline(file, attempt.note);
    return attempt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::string encode(const std::vector<CrashRecord>& deaths) {
  Value::Array list;
  for (const CrashRecord& death : deaths) {
    list.emplace_back(
        Value::Table{{"run", death.run},
                     {"manner", std::string(manners.at(static_cast<std::size_t>(death.manner)))},
                     {"signal", death.signal},
                     {"alone", death.was_alone},
                     {"checkpoint", death.checkpoint}});
  }
  return to_json(list) + "\n";
}

std::vector<CrashRecord> read_deaths(const Path& path) {
  if (std::error_code absent; !fs::exists(path, absent)) return {};
  try {
    std::vector<CrashRecord> deaths;
    const Value list = parse_json(read_text(path), path);
    for (const Value& entry : list.as<Value::Array>()) {
      const auto text = [&](const char* key) { return entry.at(key).as<std::string>(); };
      const auto* manner = std::ranges::find(manners, text("manner"));
      if (manner == manners.end()) continue;
      deaths.push_back({.run = text("run"),
                        .manner = static_cast<CrashRecord::Manner>(manner - manners.begin()),
                        .signal = text("signal"),
                        .was_alone = entry.at("alone").as<bool>(),
                        .checkpoint = text("checkpoint")});
    }
    return deaths;
  } catch (const std::exception&) {
    return {};
  }
}

bool has_crashed(const Attempt& attempt) { return attempt.note.starts_with("SIG"); }

/// Nothing for a process that was told to stop, as a launcher tells the rest when one rank dies.
std::optional<CrashRecord> death_of(const Attempt& attempt) {
  CrashRecord death{
      .run = attempt.run, .was_alone = attempt.is_alone, .checkpoint = attempt.checkpoint};
  if (has_crashed(attempt)) {
    death.manner = CrashRecord::Manner::crashed;
    death.signal = attempt.note;
  } else if (!attempt.note.empty()) {
    return std::nullopt;
  } else if (!attempt.process.is_local()) {
    death.manner = CrashRecord::Manner::vanished;
  } else if (memory_kills() > attempt.memory_kills) {
    death.manner = CrashRecord::Manner::out_of_memory;
  }
  return death;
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
  // The note of a crash would pass for a sign of life, just when the job starts its command again.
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

std::vector<CrashRecord> Attempts::deaths(const std::string& id) {
  std::vector<CrashRecord> deaths = read_deaths(deaths_file(id));
  const std::optional<Attempt> attempt = read_attempt(file(id));
  if (attempt && std::ranges::count(deaths, attempt->run, &CrashRecord::run) == 0 &&
      !is_alive(id, *attempt)) {
    if (const std::optional<CrashRecord> death = death_of(*attempt)) deaths.push_back(*death);
  }
  return deaths;
}

std::set<std::string> Attempts::troubled() const {
  std::set<std::string> ids;
  for (const Path& path : files_in(folder_ / "running")) ids.insert(path.filename());
  for (const Path& path : files_in(folder_ / "deaths")) ids.insert(path.stem());
  return ids;
}

void Attempts::forget_deaths(const std::string& id) const {
  std::error_code absent;
  fs::remove(deaths_file(id), absent);
}

void Attempts::record_crash(const std::string& id, const Attempt& attempt) {
  if (std::vector<CrashRecord> all = deaths(id); !all.empty()) {
    const std::string latest = all.back().checkpoint;
    std::erase_if(all, [&](const CrashRecord& death) { return death.checkpoint != latest; });
    write_text(deaths_file(id), encode(all));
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
    const bool is_dead = host == ProcessMark::own().host && !has_process(pid);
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
