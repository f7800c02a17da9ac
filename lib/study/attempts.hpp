#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "study/heartbeat.hpp"
#include "study/retry_policy.hpp"

namespace residua {

/// One process's try at one task.
struct Attempt {
  std::string run{};
  ProcessMark process = ProcessMark::own();
  /// As in a CrashRecord.
  bool is_alone = false;
  std::string checkpoint{};
  /// `memory_kills()` when it began.
  int64_t memory_kills = 0;
  /// The first line that a signal added to its file: "stop", or the name of a fatal signal.
  std::string note{};
};

/// Who is at work on a folder's tasks, and who died at it:
///
///     running/ID        an Attempt, from before the task starts until it has ended in any way
///     deaths/ID.json    the Deaths that left such a file behind
///
/// These only save work and explain crashes. If they mislead, a task is computed twice, to the same
/// result, so none is a lock, and one that is damaged counts for nothing. No call uses HDF5.
class Attempts {
 public:
  explicit Attempts(const Path& folder, double patience = RunWatch::usual_patience)
      : folder_(folder), watch_(folder, patience) {}

  Path file(const std::string& id) const { return folder_ / "running" / id; }

  /// Records an attempt, unless a living process has one: then it says who, and records nothing.
  std::optional<std::string> begin(const std::string& id, const Attempt& attempt);
  void end(const std::string& id, const std::string& run) const;

  /// The attempts of living processes, by task.
  std::map<std::string, Attempt> running();

  /// Oldest first, with that of an attempt whose death is not yet recorded.
  std::vector<CrashRecord> deaths(const std::string& id);
  /// The tasks that may have any.
  std::set<std::string> troubled() const;
  void forget_deaths(const std::string& id) const;

  /// Records the deaths of dead attempts, and removes what dead processes left: those attempts,
  /// their heartbeats and their half-written files.
  void clear_away();

 private:
  Path deaths_file(const std::string& id) const { return folder_ / "deaths" / (id + ".json"); }
  bool is_alive(const std::string& id, const Attempt& attempt);
  void record_crash(const std::string& id, const Attempt& attempt);

  Path folder_;
  RunWatch watch_;
  /// The tasks whose file was unreadable when last seen.
  std::set<std::string> unreadable_;
};

}  // namespace residua
