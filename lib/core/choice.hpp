#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/settings.hpp"

namespace residua {

/// One of several interchangeable parts, such as an optimizer, which reads its constants from one
/// table: by default that of its own name.
template <class Part>
struct Choice {
  const char* name;
  Part (*read)(const Settings& constants);
  const char* table = name;
};

/// The part that `train.KEY` names. The other parts' tables are checked too, but stay out of the
/// resolved settings, so that they do not alter a run's identity.
template <class Part, std::size_t count>
Part read_choice(const Settings& root, std::string_view key, const std::string& fallback,
                 const std::array<Choice<Part>, count>& choices) {
  const Choice<Part> chosen = choose_row(root.table("train"), key, fallback, choices);
  for (const Choice<Part>& other : choices) {
    if (std::string_view(other.table) == chosen.table) continue;
    other.read(root.table(other.table));
    root.leave_out(other.table);
  }
  return chosen.read(root.table(chosen.table));
}

}  // namespace residua
