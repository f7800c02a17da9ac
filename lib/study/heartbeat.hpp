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

/// What one `residua run` last said of itself, in `runs/NAME.json` of its folder.
struct Pulse {
  /// The share that a running task has done, and the seconds that it took.
  struct Headway {
    double share = 0;
    double seconds = 0;

    std::optional<double> seconds_left() const {
      return share > 0 ? std::optional(seconds * (1 - share) / share) : std::nullopt;
    }
  };

  /// Its rank zero.
  ProcessMark process{};
  int64_t ranks = 1;
  /// The tasks' cost that it gets through in a second, or 0 while that is unknown.
  double pace = 0;
  /// By identity.
  std::map<std::string, Headway> tasks{};
};

/// A name that no other run has.
std::string new_run_name();

/// Rewrites a run's file every few seconds from a thread of its own, however many tasks it runs,
/// and removes it at the end.
class Heartbeat {
 public:
  /// `pulse` is called on that thread.
  Heartbeat(const Path& folder, const std::string& run, std::function<Pulse()> pulse);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

 private:
  void beat() const;

  Path file_;
  std::function<Pulse()> pulse_;
  std::jthread thread_;
};

/// Tells the living runs of a folder from the dead. The system knows about a process on this
/// machine. Any other is dead once its run's file has not changed for `patience` seconds.
class RunWatch {
 public:
  /// Twice as long as NFS may show an old file by default.
  static constexpr double usual_patience = 120;

  explicit RunWatch(const Path& folder, double patience = usual_patience);

  /// Whether a process of that run is alive. `sign` is a file that it wrote, and counts as a beat.
  bool is_alive(const ProcessMark& process, const std::string& run, const Path& sign);
  /// By name.
  std::map<std::string, Pulse> living();
  void remove_dead();

 private:
  struct Sighting {
    std::filesystem::file_time_type written;
    /// The file's age when this time was first seen on it, and the time since.
    double age;
    Stopwatch since{};
  };

  double silence_of(const Path& file);
  std::map<std::string, Pulse> all() const;

  Path folder_;
  double patience_;
  FolderClock clock_;
  std::map<Path, Sighting> sightings_;
};

}  // namespace residua
