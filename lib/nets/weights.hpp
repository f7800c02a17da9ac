#pragma once

#include <memory>

#include "nets/network.hpp"

namespace residua {

/// A network at the parameters theta. The engine computes with the weights w(theta): theta with
/// each factorised layer's V replaced by W = g V. This class is that map and its derivative. All
/// vectors are [P]. The network must outlive it, and theta must not be changed in place.
class Weights {
 public:
  Weights(const Network& network, Tensor theta);

  const Network& network() const { return *network_; }
  const Tensor& flat() const { return flat_; }

  /// W' for a layer's matrix: on a CPU, a contiguous copy that is made once.
  Tensor transposed(const Slot& weight) const;

  /// W = g V, as views of theta.
  struct Factors {
    Tensor g;  ///< Shape: [outputs].
    Tensor v;  ///< Shape: [inputs, outputs].
    Slot g_slot{};
  };
  /// Those of a layer's matrix, if it is factorised.
  std::optional<Factors> factors_of(const Slot& weight) const;

  /// w'(theta) v.
  Tensor push(const Tensor& v) const;
  /// w'(theta)' q.
  Tensor pull(const Tensor& q) const;

 private:
  struct Transposes;

  const Network* network_;
  std::vector<const Dense*> factorised_;
  Tensor theta_;
  Tensor flat_;
  std::shared_ptr<Transposes> transposes_;
};

}  // namespace residua
