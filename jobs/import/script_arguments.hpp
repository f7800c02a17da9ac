#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/import/script_model.hpp"

namespace residua {

/// The input that each argument of `forward` is given. An argument with an input's name takes that
/// one. Any other keeps its default, or without one takes the input at its own position, provided
/// that the named ones are at theirs. Throws InputError, naming `file`.
std::map<std::string, std::string> bind_arguments(const std::vector<ScriptArgument>& arguments,
                                                  const std::vector<std::string>& inputs,
                                                  const Path& file);

}  // namespace residua
