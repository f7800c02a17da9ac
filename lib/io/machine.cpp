#include "io/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "core/control_groups.hpp"

namespace residua {
namespace {

std::string first_line(const Path& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

struct ProcessState {
  char letter;
  std::string start;
};

std::optional<ProcessState> state_of(int64_t pid) {
  // The fields of proc_pid_stat(5) after the program's name, from the third on.
  const std::string line = first_line(Path("/proc") / std::to_string(pid) / "stat");
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() < 20) return std::nullopt;
  return ProcessState{.letter = fields[0].front(), .start = fields[19]};
}

ProcessId mark_of_this_process() {
  ProcessId mark{.host = host_name(), .pid = ::getpid()};
  const std::optional<ProcessState> state = state_of(mark.pid);
  if (!state) return mark;
  std::error_code unknown;
  mark.boot = first_line("/proc/sys/kernel/random/boot_id") + " " +
              read_symlink(Path("/proc/self/ns/pid"), unknown).string();
  mark.start = state->start;
  return mark;
}

/// Version 2 has "QUOTA PERIOD" in one file, version 1 has two. No limit is "max" or -1.
std::optional<double> quota_in(const Path& group) {
  std::istringstream words(first_line(group / "cpu.max") + " " +
                           first_line(group / "cpu.cfs_quota_us") + " " +
                           first_line(group / "cpu.cfs_period_us"));
  double quota = 0;
  double period = 0;
  if (words >> quota >> period && quota > 0 && period > 0) return quota / period;
  return std::nullopt;
}

}  // namespace

const ProcessId& ProcessId::own() {
  static const ProcessId mark = mark_of_this_process();
  return mark;
}

ProcessId ProcessId::from(const Value& table) {
  return {.host = table.at("host").as<std::string>(),
          .pid = table.at("pid").as<int64_t>(),
          .boot = table.at("boot").as<std::string>(),
          .start = table.at("start").as<std::string>()};
}

Value ProcessId::as_value() const {
  return Value::Table{{"host", host}, {"pid", pid}, {"boot", boot}, {"start", start}};
}

bool ProcessId::is_local() const {
  return !boot.empty() && boot == own().boot && host == own().host;
}

std::optional<bool> ProcessId::is_alive() const {
  if (!is_local()) return std::nullopt;
  const std::optional<ProcessState> state = state_of(pid);
  if (!state) return has_process(pid) ? std::nullopt : std::optional(false);
  if (state->start != start || state->letter == 'Z' || state->letter == 'X') return false;
  return state->letter == 'T' ? std::nullopt : std::optional(true);
}

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "";
}

bool has_process(int64_t pid) {
  return pid > 0 && (::kill(static_cast<pid_t>(pid), /*no signal*/ 0) == 0 || errno == EPERM);
}

int64_t memory_kills() {
  std::ifstream counters("/proc/vmstat");
  int64_t count = 0;
  for (std::string name; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

std::optional<double> cpu_quota(const Path& membership, const Path& root) {
  std::optional<double> least;
  for (const Path& group : control_groups("cpu", membership, root)) {
    if (const auto quota = quota_in(group)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

}  // namespace residua
