#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "study/heartbeat.hpp"
#include "study/retry_policy.hpp"

namespace residua {

/// One process's attempt at one task.
struct Attempt {
  std::string run{};
  ProcessId process = ProcessId::own();
  /// As in a CrashRecord.
  bool is_alone = false;
  std::string checkpoint{};
  /// `memory_kills()` when it began.
  int64_t memory_kills = 0;
  /// The first line that a signal added to its file: "stop", or the name of a fatal signal.
  std::string note{};
};

/// The processes that are running a folder's tasks, and those that crashed while doing so:
///
///     running/ID        an Attempt, from before the task starts until it has ended in any way
///     deaths/ID.json    the CrashRecords of those that left such a file behind
///
/// These only save work and explain crashes. If they mislead, a task is computed twice, to the same
/// result, so none is a lock, and one that is damaged counts for nothing. No call uses HDF5.
class Attempts {
 public:
  explicit Attempts(const Path& folder, double timeout = RunWatch::default_timeout)
      : folder_(folder), watch_(folder, timeout) {}

  Path file(const std::string& id) const { return folder_ / "running" / id; }

  /// Records an attempt, unless a living process has one: then it names that process instead.
  std::optional<std::string> begin(const std::string& id, const Attempt& attempt);
  void end(const std::string& id, const std::string& run) const;

  /// The attempts of living processes, by task.
  std::map<std::string, Attempt> running();

  /// Oldest first, including a dead attempt that is not yet recorded.
  std::vector<CrashRecord> crashes(const std::string& id);
  /// The tasks that have an attempt or a record of crashes.
  std::set<std::string> crash_candidates() const;
  void forget_crashes(const std::string& id) const;

  /// Records dead attempts as crashes, and removes what dead processes left: those attempts,
  /// their heartbeats and their half-written files.
  void clear_away();

 private:
  Path crashes_file(const std::string& id) const { return folder_ / "deaths" / (id + ".json"); }
  bool is_alive(const std::string& id, const Attempt& attempt);
  void record_crash(const std::string& id, const Attempt& attempt);

  Path folder_;
  RunWatch watch_;
  /// The tasks whose file was unreadable when last seen.
  std::set<std::string> unreadable_;
};

}  // namespace residua
