#pragma once
// Names in settings that nothing answers to.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace residua {

/// A key that has no meaning where it was given.
class UnknownKey : public InputError {
 public:
  explicit UnknownKey(const InputError& error) : InputError(error) {}
};

/// A value that is none of its key's options.
class UnknownChoice : public InputError {
 public:
  explicit UnknownChoice(const InputError& error) : InputError(error) {}
};

/// The known name of which `name` looks like a misspelling, if any.
std::optional<std::string> nearest_name(std::string_view name,
                                        const std::vector<std::string>& known);

}  // namespace residua
