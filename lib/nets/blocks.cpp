#include "nets/blocks.hpp"

#include <ATen/Parallel.h>
#include <ATen/core/LegacyTypeDispatch.h>

#include <algorithm>

namespace residua {
namespace {

/// With fewer, reading the weights takes longer than using them.
constexpr int64_t fewest_points = 32;

int64_t divided_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace

int64_t lanes_for(const Tensor& any) {
  return any.is_cpu() && !at::in_parallel_region() ? at::get_num_threads() : 1;
}

int64_t block_points(const Weights& weights, const JetShape& shape) {
  const int64_t bytes_per_signal = weights.flat().is_cpu() ? 1536 << 10 : 128 << 20;
  const int64_t bytes_per_point =
      shape.channels * weights.network().largest_width() * weights.flat().element_size();
  return std::max(fewest_points, bytes_per_signal / bytes_per_point);
}

int64_t block_points(const Weights& weights, const JetShape& shape, int64_t n) {
  const int64_t lanes = lanes_for(weights.flat());
  const int64_t rounds = std::max<int64_t>(1, divided_up(n, lanes * block_points(weights, shape)));
  return std::max(fewest_points, divided_up(n, lanes * rounds));
}

void for_blocks(int64_t count, int64_t lanes, const std::function<void(int64_t, int64_t)>& work) {
  at::parallel_for(0, std::min(count, lanes), 1, [&](int64_t begin, int64_t end) {
    const at::AutoDispatchBelowADInplaceOrView without_autograd;
    for (int64_t lane = begin; lane < end; ++lane) {
      for (int64_t block = lane; block < count; block += lanes) work(block, lane);
    }
  });
}

LaneSums::LaneSums(const Tensor& sum, int64_t lanes) : parts_(lanes) { parts_.front() = sum; }

const Tensor& LaneSums::of(int64_t lane) {
  if (!parts_[lane].defined()) parts_[lane] = at::zeros_like(parts_.front());
  return parts_[lane];
}

void LaneSums::gather() const {
  for (std::size_t lane = 1; lane < parts_.size(); ++lane) {
    if (parts_[lane].defined()) parts_.front().add_(parts_[lane]);
  }
}

}  // namespace residua
