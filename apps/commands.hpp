#pragma once

#include <vector>

#include "apps/command_line.hpp"

namespace residua {

Command train_command();
Command predict_command();
Command reference_command();
Command rank_command();
Command calibrate_command();
Command library_command();
Command plot_command();
Command check_command();
Command run_command();
Command submit_command();
Command status_command();
Command analyze_command();

/// Every command, in the order of `residua --help`. A new one has a file of its own.
inline std::vector<Command> commands() {
  return {train_command(),     predict_command(), reference_command(), rank_command(),
          calibrate_command(), library_command(), plot_command(),      check_command(),
          run_command(),       submit_command(),  status_command(),    analyze_command()};
}

}  // namespace residua
