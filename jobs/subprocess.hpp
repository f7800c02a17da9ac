#pragma once
// Other programs, found and run without a shell.

#include <string>
#include <vector>

namespace residua {

struct Finished {
  bool not_started = false;  ///< If so, `errors` says why.
  int exit_code = -1;        ///< -1 unless it exited by itself.
  /// What it wrote to stdout and stderr, trimmed.
  std::string out{};
  std::string errors{};
};

/// This process's, as NAME=VALUE.
std::vector<std::string> environment_variables();

/// Runs `words`, of which the first is a path or is looked up on PATH, with no input.
Finished run_program(std::vector<std::string> words, std::vector<std::string> environment);

/// The path of a program that was installed with the MPI library in use, as in the pinned
/// environment, or else just its name.
std::string program_beside_mpi(const std::string& name);

}  // namespace residua
