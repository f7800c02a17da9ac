#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace residua {

/// The folders of the Linux control groups, of either version, in which `controller` may limit a
/// process: its own and all above it. `membership` lists its groups, which lie under `root`.
std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& membership,
                                                  const std::filesystem::path& root);

}  // namespace residua
