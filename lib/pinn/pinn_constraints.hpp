#pragma once

#include <vector>

#include "equation/problem.hpp"
#include "methods/constraints.hpp"
#include "nets/network.hpp"
#include "pinn/handover.hpp"
#include "pinn/readout.hpp"

namespace residua {

/// A problem's residuals on a network. Equations share three quarters of a support's rows and the
/// other families the rest, equally within each group. Each of family k's m_k rows has the weight
/// 2 w_k / m_k, so the energy estimates sum_k w_k (mean squared residual of k). A data family with
/// no more observations than its share has them all as its rows.
class PinnConstraints final : public Constraints {
 public:
  /// `weights`, [K], is shared: a support takes its values at the time it is drawn. The problem,
  /// which is `as_trained`, and the network must outlive this object.
  PinnConstraints(const Problem& problem, const Network& network, Tensor weights,
                  at::TensorOptions options, Handover handover = {});

  std::unique_ptr<Support> draw(int64_t rows, const RandomStream& random) const override;
  std::unique_ptr<Support> draw_where_large(int64_t rows, const RandomStream& random,
                                            const Tensor& theta, int64_t pool) const override;

 private:
  const Problem& problem_;
  const Network& network_;
  Tensor weights_;
  at::TensorOptions options_;
  Handover handover_;
  std::vector<Readout> readouts_;  ///< One per family.
};

/// m_k for every family: at least 1, and otherwise summing to `rows`.
std::vector<int64_t> share_rows(const std::vector<Family>& families, int64_t rows);

}  // namespace residua
