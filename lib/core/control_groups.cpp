#include "core/control_groups.hpp"

#include <fstream>

namespace residua {

std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& membership,
                                                  const std::filesystem::path& root) {
  const std::string listed = "," + controller + ",";
  std::vector<std::filesystem::path> groups;
  std::ifstream lines(membership);
  // NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(listed) == std::string::npos) {
      continue;
    }
    groups.push_back(root / controllers);
    for (const auto& part : std::filesystem::path(path).relative_path()) {
      groups.push_back(groups.back() / part);
    }
  }
  return groups;
}

}  // namespace residua
