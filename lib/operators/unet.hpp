#pragma once

#include "operators/stepper.hpp"

namespace residua {

struct UnetSizes {
  int64_t dimensions = 2;  ///< Of space: 1 or 2.
  int64_t inputs = 0;      ///< Channels.
  int64_t outputs = 0;     ///< Channels.
  int64_t width = 32;      ///< The first block's channels, which double at each level.
};

/// Four poolings halve the grid, so each of its extents must be a multiple of this.
inline constexpr int64_t unet_grid_multiple = 16;

/// The U-Net of "PDEBench: An Extensive Benchmark for Scientific Machine Learning", in 1D and 2D.
///
/// A block is twice (width-3 convolution without bias, batch norm, tanh). Four encoder blocks, each
/// followed by a max-pool, lead to the bottleneck. Four stages of (transposed convolution, join the
/// skip, block) lead back, and a pointwise convolution gives the output. Tensors have the names and
/// shapes of PDEBench's state dictionaries, such as `encoder1.enc1conv1.weight`.
class Unet final : public Stepper {
 public:
  /// Copies the tensors to `device`, and takes its sizes from them. It computes in float64 if they
  /// are stored so, and otherwise in float32. Throws InputError, with a place but no file, for a
  /// tensor that is missing, surplus or misshapen. `num_batches_tracked` counts may be present.
  Unet(const State& tensors, at::Device device);

  const UnetSizes& sizes() const { return sizes_; }
  int64_t history() const override { return sizes_.inputs / sizes_.outputs; }

  /// Evaluation mode: batch norm uses its running statistics. Throws InputError if the grid cannot
  /// be pooled. Shapes: [batch, inputs, grid] -> [batch, outputs, grid].
  Tensor forward(const Tensor& channels) const override;

  /// Training mode: batch norm uses the batch's statistics, and moves its running ones a tenth of
  /// the way towards them. Shapes: as `forward`.
  Tensor forward_training(const Tensor& channels) override;

 private:
  enum class Mode { evaluation, training };

  Tensor block(const std::string& name, Tensor h, Mode mode) const;
  Tensor run(const Tensor& channels, Mode mode) const;

  UnetSizes sizes_;
};

/// The entries of all its tensors.
int64_t unet_weight_count(const UnetSizes& sizes);

/// An untrained network's tensors, distributed as PyTorch's layers start.
State initial_unet(const UnetSizes& sizes, const RandomStream& random, at::ScalarType precision);

/// The numbers that one step's gradient needs kept, for each cell of each sample.
double unet_activations_per_cell(const UnetSizes& sizes);

}  // namespace residua
