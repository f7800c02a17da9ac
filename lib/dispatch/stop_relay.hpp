#pragma once

#include <thread>

#include "dispatch/ranks.hpp"

namespace residua {

/// While alive, a stop requested on one rank is soon requested on all, whatever they are doing.
/// Construction and destruction are collective.
class StopRelay {
 public:
  explicit StopRelay(const Ranks& ranks);

 private:
  std::jthread relay_;
};

}  // namespace residua
