#pragma once

#include "apps/command_line.hpp"
#include "jobs/import/import_request.hpp"

namespace residua {

inline const Flag input_flag{
    .name = "input",
    .value = "NAME=ARRAY",
    .help = "the array of --inputs that is this input, as diffusion=x; repeatable",
    .repeatable = true};

/// What the words of `residua library` ask for, but the device. Throws InputError.
ImportRequest import_request(const CommandLine& line);

/// The same for `residua calibrate`, with the truth as the one model.
ImportRequest examples_request(const CommandLine& line);

}  // namespace residua
