#pragma once
// What a launcher and SLURM say through the environment.

#include <optional>
#include <string>

namespace residua {

/// This process's place among those that one launcher started, whether or not MPI connects them.
struct Launch {
  int rank = 0;
  int size = 1;
  /// The variable that gave `size`.
  std::string size_variable{};
};

/// Whether this process has a controlling terminal, wherever its streams lead.
bool has_terminal();

/// A plain call in a batch script, or in the shell of `srun --pty`, is a launch of one. The tasks
/// of an `srun` in that shell inherit its variables, but not its terminal.
Launch find_launch(bool is_on_terminal = has_terminal());

/// An environment variable that holds a whole number, or else nothing.
std::optional<int> integer_variable(const char* name);

}  // namespace residua
