#include "nets/stacked_jacobian.hpp"

#include "nets/blocks.hpp"

namespace residua {

StackedJacobian::StackedJacobian(Weights weights, std::vector<FactoredJacobian> blocks)
    : weights_(std::move(weights)), blocks_(std::move(blocks)) {
  for (const FactoredJacobian& block : blocks_) {
    rows_.push_back(block.rows());
    if (!weights_.flat().is_cpu()) batched_.emplace_back(block);
  }
}

Tensor StackedJacobian::apply(const Tensor& v) const {
  const Tensor pushed = weights_.push(v);
  std::vector<Tensor> parts(blocks_.size());
  for_blocks(std::ssize(blocks_), lanes_for(v), [&](int64_t k, int64_t /*lane*/) {
    parts[k] = batched_.empty() ? blocks_[k].apply(pushed) : batched_[k].apply(pushed);
  });
  return at::cat(parts);
}

Tensor StackedJacobian::apply_transposed(const Tensor& q) const {
  const std::vector<Tensor> parts = q.split_with_sizes(rows_);
  const Tensor sum = at::zeros_like(weights_.flat());
  LaneSums sums(sum, lanes_for(q));
  for_blocks(std::ssize(blocks_), lanes_for(q), [&](int64_t k, int64_t lane) {
    if (batched_.empty()) {
      blocks_[k].add_transposed(parts[k], sums.of(lane));
    } else {
      batched_[k].add_transposed(parts[k], sums.of(lane));
    }
  });
  sums.gather();
  return weights_.pull(sum);
}

}  // namespace residua
