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

/// A plain call in a batch script, or in the shell of `srun --pty`, is a launch of one.
Launch find_launch();

/// An environment variable that holds a whole number, or else nothing.
std::optional<int> integer_variable(const char* name);

}  // namespace residua
