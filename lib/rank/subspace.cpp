#include "rank/subspace.hpp"

namespace residua {

ComparisonSubspace::ComparisonSubspace(const Tensor& tasks, const Tensor& weights)
    : root_weights_(weights.sqrt().flatten()),
      basis_(((tasks.slice(0, 1) - tasks[0]).unsqueeze(-1).flatten(1) * root_weights_).t()) {
  if (basis_.size(1) == 0) return;
  const auto [u, sigma, vt] = at::linalg_svd(basis_, /*full_matrices=*/false);
  basis_ = u.slice(1, 0, (sigma > 1e-12 * sigma[0]).sum().item<int64_t>());
}

ComparisonSubspace::Parts ComparisonSubspace::split(const Tensor& field) const {
  const Tensor e = field.flatten() * root_weights_;
  const Tensor coefficients = basis_.t().mv(e);
  return {.inside = coefficients.norm().item<double>(),
          .perpendicular = (e - basis_.mv(coefficients)).norm().item<double>()};
}

}  // namespace residua
