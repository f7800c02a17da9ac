#include "pinn/handover.hpp"

#include <map>

#include "pinn/readout.hpp"

namespace residua {

Handover predicted_by(Network network, Tensor theta, const Problem& next) {
  std::map<int64_t, Readout> readouts;
  for (int64_t k = 0; k < std::ssize(next.families); ++k) {
    if (next.families[k].role != Role::initial) continue;
    readouts.emplace(k, Readout({next.families[k].residual}, next.parameters));
  }
  return [network = std::move(network), theta = std::move(theta), readouts = std::move(readouts)](
             int64_t family, const Tensor& points) {
    return readouts.at(family).values({network, theta}, points)[0];
  };
}

}  // namespace residua
