#pragma once

#include <string>
#include <vector>

#include "apps/command_line.hpp"

namespace residua {

/// What `residua check` understood of a file, for people and for programs.
struct Findings {
  std::string text{};
  Value json = Value::Table{};
  /// Why the file, though readable, cannot be used: a message with its remedy. Empty if it will.
  std::string failure{};
  /// What may be a mistake, each with its remedy.
  std::vector<std::string> warnings{};

  /// Adds a text under a heading at its left. An empty heading continues the last.
  void add_line(const std::string& heading, const std::string& words);
};

/// Reads the operand as `train` would, and reviews it. Needs a live Runtime.
Findings check_problem(const CommandLine& line);

/// Reads every case of the operand, and tries the equation on any `--truth`. Needs a live Runtime.
Findings check_library(const CommandLine& line);

}  // namespace residua
