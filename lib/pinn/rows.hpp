#pragma once

#include <memory>
#include <vector>

#include "methods/constraints.hpp"
#include "pinn/readout.hpp"

namespace residua {

/// The rows of a support that one readout gives: each of its E expressions at each of n points.
struct Rows {
  const Readout* readout;
  Tensor points;
  Tensor root_weight;  ///< What a row is multiplied by. It broadcasts to [E, n].
  Tensor handed{};     ///< A handover's or observed values, to subtract. Shape: [E, n].

  /// Before they are weighted. The current team shares the points. Shape: [E, n].
  Tensor misfits(const Weights& weights) const;
  /// The same, from the readout's values.
  Tensor less_handed(const Tensor& values) const {
    return handed.defined() ? values - handed : values;
  }
  /// Those at some of the points, with another weight. Shape of `chosen`: [any], int64.
  Rows among(const Tensor& chosen, Tensor new_root_weight) const;
};

/// The support of these rows, in order, and within each expression after expression. The network
/// and the readouts must outlive it. The current team shares the points.
std::unique_ptr<Support> support_of(const Network& network, std::vector<Rows> parts);

}  // namespace residua
