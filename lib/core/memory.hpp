#pragma once

#include <filesystem>
#include <string>

#include "core/error.hpp"

namespace residua {

/// Throws InputError, with both sizes, if `bytes` are more than `available_memory()`. `purpose` is
/// what needs them: "training a network of 4.2e9 parameters".
void require_memory(double bytes, const std::string& purpose, const std::string& remedy);

/// For work that cannot tell which of its sizes is to blame.
inline constexpr const char* out_of_memory_remedy =
    "use a smaller network, batch or grid, or run where there is more memory";

/// The error for an allocation that has failed.
InputError out_of_memory();

/// The bytes that this process can still take, within the machine's memory and swap, its control
/// groups' limits and its own (`ulimit -v` and `-d`). What other processes hold is not counted.
double available_memory();

/// The least memory limit of a process's control groups, or infinity. `membership` lists its
/// groups, which lie under `root`.
double memory_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                    const std::filesystem::path& root = "/sys/fs/cgroup");

/// "4.5 GB".
std::string describe_bytes(double bytes);

}  // namespace residua
