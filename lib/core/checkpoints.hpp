#pragma once

#include <functional>
#include <optional>

#include "core/state.hpp"

namespace residua {

/// How long work that does no I/O survives an interruption. By default it keeps nothing.
struct Checkpoints {
  /// What was last kept, from which the work carries on bit for bit.
  std::optional<State> resumed{};
  /// To be called often, wherever the work could carry on from. It takes the state only when a
  /// checkpoint is due, and throws Stopped once it has kept one for a requested stop.
  std::function<void(const std::function<State()>& state)> offer = [](const auto&) {};
};

}  // namespace residua
