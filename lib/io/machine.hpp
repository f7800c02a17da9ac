#pragma once
// What Linux reports about this machine and its processes.

#include <cstdint>
#include <optional>
#include <string>

#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// Names one process among all that ever ran on any machine.
struct ProcessId {
  std::string host{};
  int64_t pid = 0;
  /// The boot of the machine and the namespace in which `pid` holds, and when the process started.
  std::string boot{};
  std::string start{};

  static const ProcessId& own();
  static ProcessId from(const Value& table);
  Value as_value() const;

  /// Whether its pid is one of this machine and namespace.
  bool is_local() const;
  /// Unknown for a process that is not local, is hidden, or is suspended.
  std::optional<bool> is_alive() const;

  bool operator==(const ProcessId&) const = default;
};

/// As "AMD EPYC 7763 64-Core Processor", or empty.
std::string processor_name();

/// Whether this machine has a process of that number.
bool has_process(int64_t pid);

/// The processes that the kernel has killed for memory since this machine started.
int64_t memory_kills();

/// The cores' worth of time that a process's control groups allow, if they limit it. `membership`
/// lists its groups, which lie under `root`.
std::optional<double> cpu_quota(const Path& membership = "/proc/self/cgroup",
                                const Path& root = "/sys/fs/cgroup");

}  // namespace residua
