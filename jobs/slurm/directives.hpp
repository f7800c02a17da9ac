#pragma once
// A site's own #SBATCH lines.

#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"

namespace residua {

/// Those under `key`, without "#SBATCH". Throws InputError for an option that `submit` gives
/// itself.
std::vector<std::string> read_directives(const Settings& site, const std::string& key);

/// Removes the options that concern GPUs, such as "--gres=gpu:2", and returns them.
std::vector<std::string> take_gpu_options(std::vector<std::string>& directives);

/// The GPUs on each node, if the directives name a number.
std::optional<int64_t> gpus_asked_by(const std::vector<std::string>& directives, int64_t nodes,
                                     int64_t tasks_per_node);

/// The option that a variable such as "SBATCH_GPUS=2" stands for, if that concerns GPUs, or else
/// nothing.
std::string gpu_option_of(const std::string& variable);

/// The value of the last option of that name among the directives, or nothing.
std::string option_value(const std::vector<std::string>& directives, const std::string& name);

/// Throws InputError if a setting's text holds a control character.
void require_one_line(const Settings& site, std::string_view key, const std::string& text);

}  // namespace residua
