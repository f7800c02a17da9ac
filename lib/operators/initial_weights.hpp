#pragma once

#include <cmath>
#include <numbers>

#include "operators/network.hpp"

namespace residua {

/// At this gain a layer's weights keep the variance of its inputs. Deep networks then start to
/// learn sooner, which matters in a run of a few thousand steps.
inline constexpr double variance_keeping_gain = std::numbers::sqrt3;

/// A network's weights as they are drawn, each from the stream of its own name.
struct InitialWeights {
  RandomStream random;
  OperatorWeights weights{};

  /// Uniform between -bound and bound.
  void draw(const std::string& name, at::IntArrayRef shape, double bound) {
    weights[name] = (2 * random.child(name).uniform(shape) - 1) * bound;
  }

  /// NAME/weight and NAME/bias of a layer whose outputs each sum `terms` inputs. At a `gain` of 1
  /// they are distributed as PyTorch's.
  void draw_layer(const std::string& name, at::IntArrayRef shape, int64_t terms, int64_t outputs,
                  double gain) {
    draw(name + "/weight", shape, gain / std::sqrt(terms));
    draw(name + "/bias", {outputs}, 1 / std::sqrt(terms));
  }
};

}  // namespace residua
