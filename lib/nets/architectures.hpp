#pragma once

#include <vector>

#include "core/settings.hpp"
#include "nets/network.hpp"

namespace residua {

/// The network that a `[model]` table describes, from these coordinates to `fields` outputs.
Network read_network(const Settings& model, std::vector<InputAxis> axes, int64_t fields);

}  // namespace residua
