#include "nets/jet_shape.hpp"

#include <algorithm>
#include <stdexcept>

namespace residua {
namespace {

MultiIndex along(int axis, int order) {
  MultiIndex orders{};
  orders[axis] = order;
  return orders;
}

MultiIndex across(int a, int b) {
  MultiIndex orders{};
  orders[a] = orders[b] = 1;
  return orders;
}

}  // namespace

JetShape jet_shape(const std::vector<MultiIndex>& derivatives) {
  JetShape shape;
  for (int axis = 0; axis < max_axes; ++axis) {
    int order = 0;
    for (const MultiIndex& orders : derivatives) order = std::max(order, orders[axis]);
    if (order == 0) continue;
    order = std::min(order, max_pure_order);
    shape.chains[shape.chain_count++] = {.axis = axis, .first = shape.channels, .order = order};
    shape.channels += order;
  }
  for (int i = 0; i < shape.chain_count; ++i) {
    for (int j = i + 1; j < shape.chain_count; ++j) {
      const JetShape::Chain& a = shape.chains[i];
      const JetShape::Chain& b = shape.chains[j];
      if (std::ranges::find(derivatives, across(a.axis, b.axis)) == derivatives.end()) continue;
      shape.pairs[shape.pair_count++] = {.channel = shape.channels++, .a = a.first, .b = b.first};
    }
  }
  for (const MultiIndex& orders : derivatives) channel_of(shape, orders);
  return shape;
}

int channel_of(const JetShape& shape, const MultiIndex& derivative) {
  const int order = total_order(derivative);
  if (order == 0) return 0;
  std::array<int, max_channels> axis_of{};
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    if (order <= chain.order && derivative == along(chain.axis, order))
      return chain.first + order - 1;
    axis_of[chain.first] = chain.axis;
  }
  for (int i = 0; i < shape.pair_count; ++i) {
    const JetShape::Pair& pair = shape.pairs[i];
    if (derivative == across(axis_of[pair.a], axis_of[pair.b])) return pair.channel;
  }
  throw std::invalid_argument(
      "the jet lacks a derivative; jets are pure to fourth order and mixed to second");
}

}  // namespace residua
