#pragma once

#include <array>
#include <vector>

#include "core/multi_index.hpp"

namespace residua {

inline constexpr int max_pure_order = 4;
inline constexpr int max_pairs = max_axes * (max_axes - 1) / 2;
inline constexpr int max_channels = 1 + max_axes * max_pure_order + max_pairs;

/// Which input derivatives travel with each activation, and in which channels of a tensor
/// [channel, point, width]. Channel 0 is the value. Plain data, so a kernel can take it by value.
struct JetShape {
  /// The derivatives of orders 1 to `order` along one axis, in the channels from `first`.
  struct Chain {
    int axis = 0;
    int first = 0;
    int order = 0;
    /// The weight in the collapsed channel of the next derivative, of order `order + 1`.
    double next_weight = 0;
  };
  /// A mixed second derivative, and the channels of the two first derivatives beneath it.
  struct Pair {
    int channel = 0;
    int a = 0;
    int b = 0;
  };

  int channels = 1;
  /// The channel that holds a weighted sum of derivatives in place of each alone; 0 if none does.
  int collapsed = 0;
  int chain_count = 0;
  int pair_count = 0;
  std::array<Chain, max_axes> chains{};
  std::array<Pair, max_pairs> pairs{};
};

/// A weight for the highest pure derivative along each axis.
using Combination = std::array<double, max_axes>;

/// The smallest shape that carries these derivatives: pure to fourth order, mixed to second.
/// Throws std::invalid_argument for any other.
///
/// The derivatives with a weight in `collapse` share one channel, their weighted sum, which obeys a
/// chain rule of its own (Dangel et al., "Collapsing Taylor Mode Automatic Differentiation"). No
/// mixed derivative may rest on one of them.
JetShape jet_shape(const std::vector<MultiIndex>& derivatives, const Combination& collapse = {});

/// The derivative of this order along one axis.
MultiIndex along(int axis, int order);

/// A derivative's weight in the collapsed channel; 0 if it is not part of that.
double collapsed_weight(const JetShape& shape, const MultiIndex& derivative);

/// The channel of a derivative. Throws std::invalid_argument if the shape does not carry it.
int channel_of(const JetShape& shape, const MultiIndex& derivative);

}  // namespace residua
