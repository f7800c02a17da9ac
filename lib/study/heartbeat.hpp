#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "core/progress.hpp"
#include "io/disk.hpp"
#include "io/machine.hpp"

namespace residua {

/// The state that one `residua run` last wrote, in `runs/NAME.json` of its folder.
struct RunStatus {
  /// The share that a running task has done, and the seconds that it took.
  struct TaskProgress {
    double share = 0;
    double seconds = 0;

    std::optional<double> seconds_left() const {
      return share > 0 ? std::optional(seconds * (1 - share) / share) : std::nullopt;
    }
  };

  /// Its rank zero.
  ProcessId process{};
  int64_t ranks = 1;
  /// The tasks' cost that it gets through in a second, or 0 while that is unknown.
  double pace = 0;
  /// By identity.
  std::map<std::string, TaskProgress> tasks{};
};

/// A name that no other run has.
std::string new_run_name();

/// Rewrites a run's file every few seconds from a thread of its own, however many tasks it runs,
/// and removes it at the end.
class Heartbeat {
 public:
  /// `run_status` is called on that thread.
  Heartbeat(const Path& folder, const std::string& run, std::function<RunStatus()> run_status);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

 private:
  void beat() const;

  Path file_;
  std::function<RunStatus()> run_status_;
  std::jthread thread_;
};

/// Finds which runs of a folder are alive. The system knows about a process on this
/// machine. Any other is dead once its run's file has not changed for `timeout` seconds.
class RunWatch {
 public:
  /// Twice as long as NFS may show an old file by default.
  static constexpr double default_timeout = 120;

  explicit RunWatch(const Path& folder, double timeout = default_timeout);

  /// Whether a process of that run is alive. A change of its file `sign` counts as a heartbeat.
  bool is_alive(const ProcessId& process, const std::string& run, const Path& sign);
  /// By name.
  std::map<std::string, RunStatus> living();
  void remove_dead();

 private:
  struct LastChange {
    std::filesystem::file_time_type written;
    /// The file's age when this time was first seen on it, and the time since.
    double age;
    Stopwatch since{};
  };

  double seconds_unchanged(const Path& file);
  std::map<std::string, RunStatus> all() const;

  Path folder_;
  double timeout_;
  FolderClock clock_;
  std::map<Path, LastChange> changes_;
};

}  // namespace residua
