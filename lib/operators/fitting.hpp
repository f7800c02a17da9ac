#pragma once

#include <vector>

#include "core/checkpoints.hpp"
#include "core/progress.hpp"
#include "core/state.hpp"
#include "operators/generator.hpp"

namespace residua {

/// How every candidate is trained: AdamW on the mean squared error, in shuffled batches, at a rate
/// that halves every few epochs.
struct FitRecipe {
  /// Reads its keys. Throws InputError.
  explicit FitRecipe(const Settings& settings);

  std::vector<int64_t> epochs;  ///< After which the weights are kept; increasing.
  int64_t batch;
  double rate;
  int64_t halve_every;
  double weight_decay;
  at::ScalarType precision;

  /// During epoch 1, 2, ...
  double rate_in(int64_t epoch) const;
};

/// Encoded cases with their solutions on the model's grid.
struct Examples {
  Tensor channels;  ///< Shape: [count, inputs, grid].
  Tensor targets;   ///< Shape: [count, prediction].
};

/// A network with the encoding of its cases: a model, once it is given weights.
struct Surrogate {
  const OperatorNetwork& network;
  const CaseGenerator& generator;

  /// Runs saved weights, in their own precision, on `device`. The outputs are decoded in float64 on
  /// the CPU, so that conditions hold exactly. Shapes: [count, inputs, grid] -> [count,
  /// prediction].
  Tensor predict(const State& weights, const Tensor& channels, at::Device device) const;
};

struct Fit {
  std::vector<State> checkpoints{};  ///< The weights after each of `FitRecipe::epochs`.
  std::vector<double> losses{};      ///< Each epoch's mean loss over its batches.
};

/// One run. Its initial weights and its batches come from `random` alone. It offers its state
/// between epochs, and carries on from such a state bit for bit.
Fit fit_operator(const Surrogate& surrogate, const Examples& examples, const FitRecipe& recipe,
                 const RandomStream& random, at::Device device, const Progress& progress,
                 const Checkpoints& checkpoints = {});

}  // namespace residua
