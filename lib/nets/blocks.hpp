#pragma once
// Points pass through a network in blocks. On a CPU each thread takes whole blocks, so that a
// block stays in one core's cache, and the small operations between the layers run in parallel too.

#include <functional>
#include <vector>

#include "nets/jet_shape.hpp"
#include "nets/weights.hpp"

namespace residua {

/// How many blocks a tensor's device works on at once.
int64_t lanes_for(const Tensor& any);

/// The most points to pass at once: on a CPU, as many as keep a few signals within the cache.
int64_t block_points(const Weights& weights, const JetShape& shape);

/// A size of block, no larger than that, which shares n points evenly between the lanes.
int64_t block_points(const Weights& weights, const JetShape& shape, int64_t n);

/// Calls `work(block, lane)` for `count` blocks, where lane = block mod lanes. Lanes run side by
/// side, and each takes its blocks in order.
void for_blocks(int64_t count, int64_t lanes, const std::function<void(int64_t, int64_t)>& work);

/// A sum to which lanes add side by side. Its rounding depends on their number alone.
class LaneSums {
 public:
  /// Lane 0 adds to `sum` itself.
  LaneSums(const Tensor& sum, int64_t lanes);

  /// May be called from that lane's thread.
  const Tensor& of(int64_t lane);
  /// Adds the other lanes' parts to the sum. Call it once, last.
  void gather() const;

 private:
  std::vector<Tensor> parts_;
};

}  // namespace residua
