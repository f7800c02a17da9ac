#pragma once

#include <cmath>

#include "operators/network.hpp"

namespace residua {

/// A network's weights as they are drawn, each from the stream of its own name.
struct InitialWeights {
  RandomStream random;
  OperatorWeights weights{};

  /// Uniform between -bound and bound.
  void draw(const std::string& name, at::IntArrayRef shape, double bound) {
    weights[name] = (2 * random.child(name).uniform(shape) - 1) * bound;
  }

  /// NAME/weight and NAME/bias, as PyTorch draws a layer whose outputs each sum `terms` inputs.
  void draw_layer(const std::string& name, at::IntArrayRef shape, int64_t terms, int64_t outputs) {
    draw(name + "/weight", shape, 1 / std::sqrt(terms));
    draw(name + "/bias", {outputs}, 1 / std::sqrt(terms));
  }
};

}  // namespace residua
