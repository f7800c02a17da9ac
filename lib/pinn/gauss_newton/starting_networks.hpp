#pragma once
// The networks of an earlier run, as the start of one on a nearby problem. Times stay as they were,
// and any other axis is stretched to its new bounds. All errors are InputError.

#include <vector>

#include "pinn/gauss_newton/recipe.hpp"
#include "pinn/gauss_newton/window_network.hpp"
#include "pinn/recipe.hpp"

namespace residua {

struct StartingNetworks {
  NetworkFamily family;
  /// In order of time. They may end before the problem does, or after.
  std::vector<TrainedWindow> windows;
};

/// For Gauss-Newton, from the windows that it trained on `earlier`.
StartingNetworks starting_networks(const Problem& problem, const GaussNewtonRecipe& recipe,
                                   const Problem& earlier,
                                   const std::vector<TrainedWindow>& windows);

/// For an optimizer, from the windows that one trained on `earlier`. Shapes: [P] for each.
std::vector<Tensor> starting_parameters(const Problem& problem, const Recipe& recipe,
                                        const Problem& earlier,
                                        const std::vector<TrainedWindow>& windows);

}  // namespace residua
