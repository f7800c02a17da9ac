#include "pinn/jacobian_columns.hpp"

#include <algorithm>
#include <span>

#include "nets/blocks.hpp"

namespace residua {
namespace {

/// Writes one block's part of the chosen columns. Shapes: [K], [K, n].
void write_chosen_columns(const FactoredJacobian& block, const Weights& weights,
                          const Tensor& chosen, const Tensor& transposed) {
  const std::span all(chosen.const_data_ptr<int64_t>(), chosen.size(0));
  // Calls `write` with the places of a slot's chosen entries in it, and with their columns.
  const auto within = [&](const Slot& slot, const auto& write) {
    const int64_t first = std::ranges::lower_bound(all, slot.offset) - all.begin();
    const int64_t end = std::ranges::lower_bound(all, slot.offset + slot.size()) - all.begin();
    if (first == end) return;
    write((chosen.slice(0, first, end) - slot.offset).to(transposed.device()),
          transposed.slice(0, first, end));
  };
  for (const FactoredJacobian::Layer& layer : block.layers()) {
    const Tensor a = layer.a.transpose(1, 2).contiguous();  // [channel, inputs, n]
    const Tensor d = layer.d.transpose(1, 2).contiguous();  // [channel, outputs, n]
    const std::optional<Weights::Factors> factors = weights.factors_of(layer.weight);
    within(layer.weight, [&](const Tensor& places, const Tensor& own) {
      const Tensor i = places.div(d.size(1), "floor");
      const Tensor j = places.remainder(d.size(1));
      for (int64_t c = 0; c < a.size(0); ++c) {
        own.addcmul_(a[c].index_select(0, i), d[c].index_select(0, j));
      }
      if (factors) own.mul_(factors->g.index_select(0, j).unsqueeze(1));
    });
    if (layer.bias) {
      within(*layer.bias,
             [&](const Tensor& j, const Tensor& own) { own.copy_(d[0].index_select(0, j)); });
    }
    if (!factors) continue;
    within(factors->g_slot, [&](const Tensor& j, const Tensor& own) {
      own.copy_((factors->v.index_select(1, j).t().matmul(a) * d.index_select(1, j)).sum(0));
    });
  }
  for (const FactoredJacobian::Column& column : block.columns()) {
    within(column.slot,
           [&](const Tensor& /*places*/, const Tensor& own) { own.add_(column.values); });
  }
}

}  // namespace

Tensor columns_of(const StackedJacobian& jacobian, const Tensor& chosen) {
  const std::vector<FactoredJacobian>& blocks = jacobian.blocks();
  std::vector<int64_t> starts{0};
  for (const FactoredJacobian& block : blocks) starts.push_back(starts.back() + block.rows());
  const Tensor& like = jacobian.weights().flat();
  const Tensor transposed = at::zeros({chosen.size(0), starts.back()}, like.options());
  for_blocks(std::ssize(blocks), lanes_for(like), [&](int64_t k, int64_t /*lane*/) {
    write_chosen_columns(blocks[k], jacobian.weights(), chosen.contiguous(),
                         transposed.slice(1, starts[k], starts[k + 1]));
  });
  return transposed.nan_to_num_(0, 0, 0).t();
}

}  // namespace residua
