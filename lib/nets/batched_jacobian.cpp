#include "nets/batched_jacobian.hpp"

#include <map>

namespace residua {
namespace {

std::vector<Tensor> parts_of(const Tensor& flat, const std::vector<Slot>& slots) {
  std::vector<Tensor> parts;
  parts.reserve(slots.size());
  for (const Slot& slot : slots) parts.push_back(slot.of(flat));
  return parts;
}

}  // namespace

BatchedJacobian::BatchedJacobian(const FactoredJacobian& jacobian) {
  std::map<std::vector<int64_t>, std::vector<const FactoredJacobian::Layer*>> by_shape;
  std::vector<Tensor> columns;
  for (const FactoredJacobian::Layer& layer : jacobian.layers()) {
    by_shape[layer.weight.shape].push_back(&layer);
    if (!layer.bias) continue;
    others_.push_back(*layer.bias);
    columns.push_back(layer.d[0]);
  }
  for (const FactoredJacobian::Column& column : jacobian.columns()) {
    others_.push_back(column.slot);
    columns.push_back(column.values.unsqueeze(1));
  }
  if (!columns.empty()) columns_ = at::cat(columns, 1);

  for (const auto& [shape, layers] : by_shape) {
    std::vector<Slot> weights;
    std::vector<Tensor> a;
    std::vector<Tensor> d;
    for (const FactoredJacobian::Layer* layer : layers) {
      weights.push_back(layer->weight);
      a.push_back(layer->a);
      d.push_back(layer->d);
    }
    batches_.push_back({.weights = std::move(weights), .a = at::stack(a), .d = at::stack(d)});
  }
}

Tensor BatchedJacobian::apply(const Tensor& v) const {
  Tensor sum = others_.empty() ? at::zeros({batches_.front().a.size(2)}, v.options())
                               : columns_.mv(at::cat(parts_of(v, others_)));
  for (const Batch& batch : batches_) {
    // The sum over layers, channels and width of (A V) * D
    const Tensor av = batch.a.flatten(1, 2).bmm(at::stack(parts_of(v, batch.weights)));
    sum += av.view_as(batch.d).mul_(batch.d).sum({0, 1, 3});
  }
  return sum;
}

void BatchedJacobian::add_transposed(const Tensor& q, const Tensor& sum) const {
  for (const Batch& batch : batches_) {
    // A'(q * D)
    const Tensor shares = batch.a.flatten(1, 2).mT().bmm((batch.d * q.unsqueeze(1)).flatten(1, 2));
    at::_foreach_add_(parts_of(sum, batch.weights), shares.unbind());
  }
  if (others_.empty()) return;
  std::vector<int64_t> sizes;
  sizes.reserve(others_.size());
  for (const Slot& slot : others_) sizes.push_back(slot.size());
  at::_foreach_add_(parts_of(sum, others_), columns_.t().mv(q).split_with_sizes(sizes));
}

}  // namespace residua
