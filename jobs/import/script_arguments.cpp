#include "jobs/import/script_arguments.hpp"

#include <algorithm>

#include "core/settings.hpp"

namespace residua {

std::map<std::string, std::string> bind_arguments(const std::vector<ScriptArgument>& arguments,
                                                  const std::vector<std::string>& inputs,
                                                  const Path& file) {
  const auto refuse = [&](const std::string& cause) {
    return InputError({.file = file,
                       .place = "forward(" + join(names_of(arguments)) + ")",
                       .cause = cause,
                       .remedy = "wrap the model so that it takes tensors named after the inputs "
                                 "that it needs: " +
                                 join(inputs)});
  };
  std::map<std::string, std::string> bound;
  bool uses_position = false;
  bool leaves_order = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ScriptArgument& argument = arguments[i];
    const bool is_named = std::ranges::count(inputs, argument.name) > 0;
    if (!is_named && argument.has_default) continue;
    if (!argument.is_tensor) throw refuse("`" + argument.name + "` is not a tensor");
    if (!is_named && i >= inputs.size())
      throw refuse("no input is left for `" + argument.name + "`");
    bound[argument.name] = is_named ? argument.name : inputs[i];
    uses_position |= !is_named;
    leaves_order |= is_named && (i >= inputs.size() || inputs[i] != argument.name);
  }
  if (bound.empty()) throw refuse("takes no input");
  if (uses_position && leaves_order) {
    throw refuse("the arguments have neither the inputs' names nor their order");
  }
  return bound;
}

}  // namespace residua
