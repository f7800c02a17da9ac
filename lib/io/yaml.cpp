#include "io/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <cmath>

namespace residua {

std::optional<double> yaml_number(const std::string& text, const std::vector<std::string>& keys) {
  try {
    YAML::Node node = YAML::Load(text);
    for (const std::string& key : keys) node.reset(node[key]);
    const auto number = node.as<double>();
    return std::isfinite(number) ? std::optional(number) : std::nullopt;
  } catch (const YAML::Exception&) {
    return std::nullopt;
  }
}

}  // namespace residua
