#include "nets/jet_shape.hpp"

#include <algorithm>
#include <stdexcept>

namespace residua {
namespace {

MultiIndex across(int a, int b) {
  MultiIndex orders{};
  orders[a] = orders[b] = 1;
  return orders;
}

}  // namespace

MultiIndex along(int axis, int order) {
  MultiIndex orders{};
  orders[axis] = order;
  return orders;
}

JetShape jet_shape(const std::vector<MultiIndex>& derivatives, const Combination& collapse) {
  JetShape shape;
  for (int axis = 0; axis < max_axes; ++axis) {
    int order = 0;
    for (const MultiIndex& orders : derivatives) order = std::max(order, orders[axis]);
    if (order == 0) continue;
    order = std::min(order, max_pure_order) - (collapse[axis] == 0 ? 0 : 1);
    shape.chains[shape.chain_count++] = {
        .axis = axis, .first = shape.channels, .order = order, .next_weight = collapse[axis]};
    shape.channels += order;
  }
  if (collapse != Combination{}) shape.collapsed = shape.channels++;
  for (int i = 0; i < shape.chain_count; ++i) {
    for (int j = i + 1; j < shape.chain_count; ++j) {
      const JetShape::Chain& a = shape.chains[i];
      const JetShape::Chain& b = shape.chains[j];
      if (a.order == 0 || b.order == 0) continue;
      if (std::ranges::find(derivatives, across(a.axis, b.axis)) == derivatives.end()) continue;
      shape.pairs[shape.pair_count++] = {.channel = shape.channels++, .a = a.first, .b = b.first};
    }
  }
  for (const MultiIndex& orders : derivatives) {
    if (collapsed_weight(shape, orders) == 0) channel_of(shape, orders);
  }
  return shape;
}

double collapsed_weight(const JetShape& shape, const MultiIndex& derivative) {
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    if (derivative == along(chain.axis, chain.order + 1)) return chain.next_weight;
  }
  return 0;
}

int channel_of(const JetShape& shape, const MultiIndex& derivative) {
  const int order = total_order(derivative);
  if (order == 0) return 0;
  std::array<int, max_channels> axis_of{};
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    if (order <= chain.order && derivative == along(chain.axis, order))
      return chain.first + order - 1;
    if (chain.order > 0) axis_of[chain.first] = chain.axis;
  }
  for (int i = 0; i < shape.pair_count; ++i) {
    const JetShape::Pair& pair = shape.pairs[i];
    if (derivative == across(axis_of[pair.a], axis_of[pair.b])) return pair.channel;
  }
  throw std::invalid_argument(
      "the jet lacks a derivative; jets are pure to fourth order and mixed to second");
}

}  // namespace residua
