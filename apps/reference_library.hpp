#pragma once

#include "apps/command_line.hpp"

namespace residua {

/// `residua reference` where the operand is a library. Returns the exit code.
int reference_library(const CommandLine& line);

}  // namespace residua
