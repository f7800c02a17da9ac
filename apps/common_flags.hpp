#pragma once

#include <string>

#include "apps/command_line.hpp"
#include "core/tensor.hpp"
#include "io/output_path.hpp"

namespace residua {

class Runtime;

inline const Flag scale_flag{
    .name = "scale", .value = "SCALE", .help = "smoke, desk (default) or paper"};
inline const Flag set_flag{.name = "set",
                           .value = "KEY=VALUE",
                           .help = "override a setting, such as model.width=128; repeatable",
                           .repeatable = true};
inline const Flag device_flag{
    .name = "device", .value = "DEVICE", .help = "auto (default), cpu or cuda"};
inline const Flag threads_flag{.name = "threads",
                               .value = "N",
                               .help = "threads per process (default: its share of the cores)"};
inline const Flag precision_flag{.name = "precision",
                                 .value = "TYPE",
                                 .help = "train in float32 (default) or float64",
                                 .setting = "train.precision"};
inline const Flag refine_flag{
    .name = "refine",
    .help = "in a ranking study, take a second step, as `rank --refine` does",
    .setting = "refine"};
inline const Flag checkpoint_flag{.name = "checkpoint-seconds",
                                  .value = "N",
                                  .help = "the time between a task's checkpoints (default 30)"};
inline const Flag force_flag{.name = "force",
                             .help = "replace a file that is not residua's own, or was edited"};
inline const Flag json_flag{.name = "json", .help = "print the result as one JSON object"};

/// For that object.
inline Value or_null(const std::optional<double>& number) {
  return number ? Value(*number) : Value();
}

std::string chosen_scale(const CommandLine& line);

/// "auto", "cpu" or "cuda", whether or not this machine has it.
std::string chosen_device(const CommandLine& line);

/// The output that --out and --force ask for.
Output chosen_output(const CommandLine& line, std::string kind, std::vector<Path> inputs);

/// Whether the operand is to be read as a library, and not as a problem or a study.
bool names_a_library(const CommandLine& line);

/// The operand as a problem: its file at the chosen scale, with the flags laid over it.
Value chosen_problem(const CommandLine& line);

/// Sets this process's threads and returns its device, given its place among the processes on its
/// machine.
at::Device take_hardware(const CommandLine& line, int local_rank = 0, int local_size = 1);
/// The same for one of MPI's ranks, which knows better how the cores are shared.
at::Device take_hardware(const CommandLine& line, const Runtime& runtime);

}  // namespace residua
