#pragma once

#include <functional>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// A box within an array: where it starts along each axis, and how many entries it has there.
struct ArrayBlock {
  std::vector<int64_t> offsets{};
  std::vector<int64_t> extents{};
};

/// Covers an array with blocks of at most `most` entries, which follow each other in row-major
/// order. An empty array has none.
void for_each_block(at::IntArrayRef shape, int64_t most,
                    const std::function<void(const ArrayBlock&)>& use);

}  // namespace residua
