#include "nets/jet_shape.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <stdexcept>

namespace residua {
namespace {

bool is_mixed(const MultiIndex& orders) { return total_order(orders) > std::ranges::max(orders); }

/// For each subset of a derivative's differentiations, as bits, the derivative that they make.
std::vector<MultiIndex> subsets_of(const MultiIndex& orders) {
  std::vector<MultiIndex> subsets(1);
  for (int axis = 0; axis < max_axes; ++axis) {
    for (int k = 0; k < orders[axis]; ++k) {
      const std::size_t count = subsets.size();
      subsets.resize(2 * count);
      for (std::size_t s = 0; s < count; ++s) ++(subsets[count + s] = subsets[s])[axis];
    }
  }
  return subsets;
}

/// The mixed derivatives among these and beneath them, lower orders and earlier axes first.
std::vector<MultiIndex> mixed_beneath(const std::vector<MultiIndex>& derivatives) {
  std::vector<MultiIndex> mixed;
  for (const MultiIndex& orders : derivatives) {
    if (total_order(orders) > max_pure_order) {
      throw std::invalid_argument("jets stop at derivatives of fourth order");
    }
    if (!is_mixed(orders)) continue;
    std::ranges::copy_if(subsets_of(orders), std::back_inserter(mixed), is_mixed);
  }
  std::ranges::sort(mixed, [](const MultiIndex& a, const MultiIndex& b) {
    return total_order(a) == total_order(b) ? a > b : total_order(a) < total_order(b);
  });
  mixed.erase(std::unique(mixed.begin(), mixed.end()), mixed.end());
  return mixed;
}

int highest_order(const std::vector<MultiIndex>& derivatives, int axis) {
  int order = 0;
  for (const MultiIndex& orders : derivatives) order = std::max(order, orders[axis]);
  return order;
}

}  // namespace

MultiIndex along(int axis, int order) {
  MultiIndex orders{};
  orders[axis] = order;
  return orders;
}

JetShape jet_shape(const std::vector<MultiIndex>& derivatives, const Combination& collapse) {
  const std::vector<MultiIndex> all_mixed = mixed_beneath(derivatives);
  JetShape shape;
  for (int axis = 0; axis < max_axes; ++axis) {
    int order = highest_order(derivatives, axis);
    if (order == 0) continue;
    if (collapse[axis] != 0) --order;
    shape.chains[shape.chain_count++] = {
        .axis = axis, .first = shape.channels, .order = order, .next_weight = collapse[axis]};
    shape.channels += order;
  }
  if (collapse != Combination{}) shape.collapsed = shape.channels++;
  if (shape.channels + std::ssize(all_mixed) > max_channels) {
    throw std::invalid_argument("these derivatives need more channels than a jet has");
  }
  for (const MultiIndex& orders : all_mixed) {
    JetShape::Mixed mixed{.order = static_cast<std::uint8_t>(total_order(orders))};
    const std::vector<MultiIndex> subsets = subsets_of(orders);
    for (int s = 1; s < mixed.all(); ++s) mixed.channels[s] = channel_of(shape, subsets[s]);
    mixed.channels[mixed.all()] = shape.channels++;
    shape.mixed[shape.mixed_count++] = mixed;
  }
  return shape;
}

int channels_needed(const std::vector<MultiIndex>& derivatives) {
  int channels = 1 + static_cast<int>(mixed_beneath(derivatives).size());
  for (int axis = 0; axis < max_axes; ++axis) channels += highest_order(derivatives, axis);
  return channels;
}

MultiIndex derivative_in(const JetShape& shape, int channel) {
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    if (chain.first <= channel && channel < chain.first + chain.order) {
      return along(chain.axis, channel - chain.first + 1);
    }
  }
  if (channel == 0) return {};
  const JetShape::Mixed& mixed = shape.mixed.at(channel - (shape.channels - shape.mixed_count));
  MultiIndex orders = derivative_in(shape, mixed.channels[1]);
  std::ranges::transform(orders, derivative_in(shape, mixed.channels[mixed.all() - 1]),
                         orders.begin(), std::plus());
  return orders;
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
  for (int i = 0; i < shape.chain_count; ++i) {
    const JetShape::Chain& chain = shape.chains[i];
    if (order <= chain.order && derivative[chain.axis] == order) return chain.first + order - 1;
  }
  for (int channel = shape.channels - shape.mixed_count; channel < shape.channels; ++channel) {
    if (derivative_in(shape, channel) == derivative) return channel;
  }
  throw std::invalid_argument("the jet lacks a derivative");
}

}  // namespace residua
