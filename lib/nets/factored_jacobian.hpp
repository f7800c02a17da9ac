#pragma once

#include <optional>
#include <vector>

#include "core/parameter_layout.hpp"

namespace residua {

/// The Jacobian J of n rows with respect to a network's weights, where each row depends on the
/// network at one point. It is never formed: row i's derivative by a layer's matrix is
/// sum over channels c of A[c, i]' D[c, i], so a product with J or J' is one matrix product per
/// layer, with no pass through the network.
class FactoredJacobian {
 public:
  struct Layer {
    Slot weight;
    std::optional<Slot> bias;
    Tensor a;  ///< The layer's input jets. Shape: [channel, n, inputs].
    Tensor d;  ///< Each row's sensitivity to the pre-activation. Shape: [channel, n, outputs].

    void add_row_sum(const Tensor& sum) const;
  };
  /// The explicit column of a single parameter.
  struct Column {
    Slot slot;
    Tensor values;  ///< Shape: [n].

    void add_row_sum(const Tensor& sum) const { slot.of(sum).add_(values.sum()); }
  };

  FactoredJacobian(std::vector<Layer> layers, std::vector<Column> columns);

  int64_t rows() const { return layers_.front().a.size(1); }
  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Column>& columns() const { return columns_; }

  /// J v. Shapes: [P] -> [n].
  Tensor apply(const Tensor& v) const;
  /// sum <- sum + J'q. Shapes: [n], [P].
  void add_transposed(const Tensor& q, const Tensor& sum) const;
  /// sum <- sum + J'1, the gradient of the sum of the rows. Shape: [P].
  void add_row_sum(const Tensor& sum) const;

 private:
  std::vector<Layer> layers_;
  std::vector<Column> columns_;
};

}  // namespace residua
