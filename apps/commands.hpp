#pragma once

#include <vector>

#include "apps/command_line.hpp"

namespace residua {

// Training.

// References.
Command reference_command();

// Ranking.
Command rank_command();

// Studies.
Command run_command();
Command status_command();
Command analyze_command();

/// Every command, in the order of `residua --help`.
inline std::vector<Command> commands() {
  return {
      // Training.

      // References.
      reference_command(),

      // Ranking.
      rank_command(),

      // Studies.
      run_command(),
      status_command(),
      analyze_command(),
  };
}

}  // namespace residua
