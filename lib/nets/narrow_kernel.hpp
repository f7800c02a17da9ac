#pragma once

#include <cstdint>
#include <vector>

#include "nets/activation.hpp"
#include "nets/instruction_set.hpp"
#include "nets/jet_shape.hpp"

namespace residua {

/// The work of narrow_pass.hpp on raw memory. All arrays are contiguous, but for the Jacobian.
struct NarrowPass {
  struct Layer {
    int inputs;
    int outputs;
    Activation activation;
    std::int64_t weight;  ///< Where in theta its matrix lies, [inputs, outputs], and its bias.
    std::int64_t bias;
  };

  JetShape shape;
  std::vector<Layer> layers{};
  const double* theta;
  std::int64_t points;
  const double* inputs;       ///< Shape: [channel, point, embedded width].
  double* outputs = nullptr;  ///< If wanted. Shape: [channel, field, point].

  std::int64_t seed_count = 0;
  const double* seeds = nullptr;  ///< Shape: [seed, channel, field, point].
  double* jacobian = nullptr;     ///< Shape: [parameter, seed, point].
  std::int64_t seed_stride = 0;
  std::int64_t jacobian_stride = 0;

  void compute(InstructionSet set) const;
};

}  // namespace residua
