#pragma once

#include <vector>

#include "apps/command_line.hpp"

namespace residua {

// Training.

// References.

// Ranking.

// Studies.

/// Every command, in the order of `residua --help`.
inline std::vector<Command> commands() {
  return {
      // Training.

      // References.

      // Ranking.

      // Studies.
  };
}

}  // namespace residua
