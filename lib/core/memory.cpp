#include "core/memory.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <fstream>

#include "core/control_groups.hpp"

namespace residua {
namespace {

double soft_limit(int resource) {
  rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur);
}

double machine_memory() {
  struct sysinfo machine{};
  if (::sysinfo(&machine) != 0) return INFINITY;
  return static_cast<double>(machine.totalram + machine.totalswap) * machine.mem_unit;
}

}  // namespace

void require_memory(double bytes, const std::string& purpose, const std::string& remedy) {
  const double available = available_memory();
  if (bytes <= available) return;
  throw InputError({.cause = std::format("{} needs about {} of memory, and {} is available",
                                         purpose, describe_bytes(bytes), describe_bytes(available)),
                    .remedy = remedy});
}

InputError out_of_memory() {
  return InputError({.cause = "this needs more memory than the process may have",
                     .remedy = out_of_memory_remedy});
}

double available_memory() {
  // In pages, as proc_pid_statm(5) lists them.
  double mapped = 0, resident = 0, shared = 0, unused = 0, data = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> shared >> unused >> unused >> data;
  const auto page = static_cast<double>(::sysconf(_SC_PAGESIZE));
  static const double physical = std::min(machine_memory(), memory_quota());
  return std::max(
      0.0, std::min({physical - page * (resident - shared), soft_limit(RLIMIT_AS) - page * mapped,
                     soft_limit(RLIMIT_DATA) - page * data}));
}

double memory_quota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  double least = INFINITY;
  for (const std::filesystem::path& group : control_groups("memory", membership, root)) {
    // Versions 2 and 1. No limit is "max", or a huge number.
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (double limit = 0; std::ifstream(group / name) >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

std::string describe_bytes(double bytes) {
  constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return std::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace residua
