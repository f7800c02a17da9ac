#pragma once

#include <vector>

#include "apps/command_line.hpp"

namespace residua {

// Training.
Command train_command();
Command predict_command();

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
      train_command(),
      predict_command(),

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
