#pragma once

#include <optional>

#include "apps/command_line.hpp"
#include "jobs/ranking/true_solutions.hpp"

namespace residua {

inline const Flag truth_axes_flag{.name = "truth-axes",
                                  .value = "AXES",
                                  .help = "the stored order of --truth, as case,field,x,time"};

/// What --truth names, if it is given. Throws InputError.
std::optional<TrueSolutions> chosen_truth(const CommandLine& line, const Library& library);

}  // namespace residua
