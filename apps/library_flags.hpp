#pragma once

#include "apps/command_line.hpp"
#include "jobs/import/import_request.hpp"

namespace residua {

/// What the words of `residua library` ask for, but the device. Throws InputError.
ImportRequest import_request(const CommandLine& line);

}  // namespace residua
