#pragma once

#include <vector>

#include "equation/jump_conditions.hpp"
#include "pinn/gauss_newton/point_source.hpp"
#include "pinn/handover.hpp"
#include "pinn/rows.hpp"

namespace residua {

/// A problem's residuals on a network, at points that are drawn afresh for each step. K is the
/// number of families. Tensors are float64, on one device, and nothing here waits for it.
class Collocation {
 public:
  struct Draw {
    std::unique_ptr<Support> support;
    /// Each family's mean squared residual at uniform points, where that is finite, and the share
    /// of those points at which it is not. Shapes: [K].
    Tensor mean_squares;
    Tensor not_finite;
    /// The rows of each family, which lie in the families' order.
    std::vector<int64_t> counts;
    Tensor points;  ///< As drawn, for each group of families in turn. Shape: [any, axes].
    std::vector<Rows> parts{};  ///< Of the support.
  };

  /// The problem, which is `as_trained`, and the network must outlive this object.
  Collocation(const SplitProblem& split, const std::vector<ThinLayer>& layers,
              const Network& network, Handover handover, at::Device device);

  /// About `rows` rows, more of them where the residuals at theta are large. Their weights make up
  /// for that, so family k's squares sum to about w_k times its mean square. Shapes: [P], [K].
  Draw draw(const Tensor& theta, const Tensor& w, int64_t rows, const RandomStream& random) const;

  /// The square of how much each residual changes if the outputs change by 1 across the domain. It
  /// is zero for a condition that a transform meets by itself. Shapes: [P] -> [K].
  Tensor squared_responses(const Tensor& theta) const;

  /// Draws more points in future where a draw's rows have more mass. `points` are its own.
  void adapt(const Draw& draw, std::span<const double> points, std::span<const double> masses);
  /// All that `adapt` has changed, on the CPU.
  Tensor densities() const;
  void set_densities(const Tensor& densities);

 private:
  /// Consecutive families that have the same points, and so share one pass through the network.
  struct Group {
    int64_t first;
    int64_t count;
    Readout residuals;
    Readout squared_responses;
    Tensor probes;
    PointSource source;
  };

  int64_t points_for(const Group& group, int64_t rows) const;
  /// In place of a weight, with what each point counts for in a mean. Beside them, where the
  /// group's density put those points.
  std::pair<Rows, Tensor> candidates(const Group& group, int64_t count, RandomStream random) const;

  const Problem& problem_;
  const Network& network_;
  Handover handover_;
  at::TensorOptions options_;
  std::vector<Group> groups_;
};

}  // namespace residua
