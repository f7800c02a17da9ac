#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "core/settings.hpp"

namespace residua {

/// What a neural operator maps between: fields on one grid, of any dimension.
struct Signature {
  std::vector<int64_t> grid{};
  int64_t inputs = 0;   ///< Channels.
  int64_t outputs = 0;  ///< Channels.
};

/// Throws std::invalid_argument unless their shape is [batch, inputs, grid].
void require_channels(const Signature& signature, const Tensor& channels);

/// A network's trainable tensors, by name.
using OperatorWeights = std::map<std::string, Tensor>;

/// At least what training takes for each weight: it, its gradient, AdamW's two moments and a saved
/// copy, in float32.
inline constexpr double training_bytes_per_weight = 20;

/// A neural operator's architecture, as a pure function of its weights.
class OperatorNetwork {
 public:
  virtual ~OperatorNetwork() = default;

  /// Weights that depend on the stream alone: float64, on the CPU.
  virtual OperatorWeights initial_weights(const RandomStream& random) const = 0;

  /// Differentiable in `weights`, which have the type and device of `channels`.
  /// Shapes: [batch, inputs, grid] -> [batch, outputs, grid].
  virtual Tensor forward(const OperatorWeights& weights, const Tensor& channels) const = 0;

  /// Roughly the entries of its weights, or 0 if it does not say.
  virtual double weight_count() const { return 0; }

  /// Roughly what one example costs in one epoch of training on one core, for scheduling.
  virtual double seconds_per_example() const { return 3.3e-4; }
};

/// The architecture that `kind` names, with its own keys. Throws InputError.
std::unique_ptr<OperatorNetwork> read_operator(const Settings& settings,
                                               const Signature& signature);

}  // namespace residua
