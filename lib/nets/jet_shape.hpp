#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/multi_index.hpp"

namespace residua {

inline constexpr int max_pure_order = 4;
/// Enough for all second derivatives on ten axes, and for all fourth ones on four.
inline constexpr int max_channels = 71;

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
  /// A mixed derivative, as `order` differentiations of which some may be along the same axis.
  struct Mixed {
    std::uint8_t order = 0;
    /// For each subset of the differentiations, as bits, the channel of that lower derivative.
    /// For u_xxy, 0b011 is u_xx and 0b101 is u_xy.
    std::array<std::uint8_t, 1 << max_pure_order> channels{};

    /// The subset of them all.
    constexpr int all() const { return (1 << order) - 1; }
  };

  int channels = 1;
  /// The channel that holds a weighted sum of derivatives in place of each alone; 0 if none does.
  int collapsed = 0;
  int chain_count = 0;
  int mixed_count = 0;
  std::array<Chain, max_axes> chains{};
  std::array<Mixed, max_channels> mixed{};  ///< Lower orders first.
};

/// A weight for the highest pure derivative along each axis.
using Combination = std::array<double, max_axes>;

/// The smallest shape that carries these derivatives, which are of at most fourth order.
/// Throws std::invalid_argument for any other, and if they need more than `max_channels`.
///
/// The derivatives with a weight in `collapse` share one channel, their weighted sum, which obeys a
/// chain rule of its own (Dangel et al., "Collapsing Taylor Mode Automatic Differentiation"). No
/// mixed derivative may rest on one of them.
JetShape jet_shape(const std::vector<MultiIndex>& derivatives, const Combination& collapse = {});

/// The channels that these derivatives need if none are collapsed, which may be too many.
int channels_needed(const std::vector<MultiIndex>& derivatives);

/// The derivative that a channel holds. It is not the collapsed one.
MultiIndex derivative_in(const JetShape& shape, int channel);

/// The derivative of this order along one axis.
MultiIndex along(int axis, int order);

/// A derivative's weight in the collapsed channel; 0 if it is not part of that.
double collapsed_weight(const JetShape& shape, const MultiIndex& derivative);

/// The channel of a derivative. Throws std::invalid_argument if the shape does not carry it.
int channel_of(const JetShape& shape, const MultiIndex& derivative);

}  // namespace residua
