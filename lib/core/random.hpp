#pragma once

#include <cstdint>
#include <string_view>

#include "core/tensor.hpp"

namespace residua {

/// A stream of random numbers (SplitMix64) that is a function of its name alone:
///
///     RandomStream(seed).child("batch").child(step)
///
/// gives the same numbers on any rank and device, whatever was drawn before. So a checkpoint needs
/// no generator state, and two arms of a study see the same batches.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed);

  /// An independent stream. It does not depend on what has been drawn from this one.
  RandomStream child(std::string_view purpose) const;
  RandomStream child(int64_t index) const;

  std::uint64_t bits();
  /// Uniform on [0, 1).
  double uniform();
  /// Standard normal.
  double normal();
  /// Uniform on {0, ..., count - 1}.
  int64_t below(int64_t count);

  /// Tensors of such draws, on the CPU: float64, float64 and int64.
  Tensor uniform(at::IntArrayRef shape);
  Tensor normal(at::IntArrayRef shape);
  Tensor below(int64_t count, at::IntArrayRef shape);
  /// The same normal draws, to rounding, computed on the device and given the type of `options`.
  Tensor normal(at::IntArrayRef shape, const at::TensorOptions& options);
  /// A uniform permutation of 0, ..., count - 1. Shape: [count], int64.
  Tensor permutation(int64_t count);

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace residua
