#include "rank/subspace.hpp"

#include <algorithm>
#include <cmath>

#include "rank/distance_bounds.hpp"

namespace residua {
namespace {

/// By the normal equations, with a shift that outweighs their rounding. Shapes: [N, n], [n].
ComparisonSubspace::Parts split_by_gram(const Tensor& directions, const Tensor& e) {
  const Tensor gram = gram_of(directions);
  gram.diagonal().add_(2e-15 * static_cast<double>(gram.size(0)));
  const Tensor part = directions.t().mv(at::linalg_solve(gram, directions.mv(e)));
  // This is |e|^2 - |e - part|^2, whose error is quadratic in the part's.
  const auto inside = part.dot(2 * e - part).item<double>();
  return {.inside = std::sqrt(std::max(inside, 0.0)),
          .perpendicular = (e - part).norm().item<double>()};
}

}  // namespace

ComparisonSubspace::ComparisonSubspace(const Tensor& tasks, const Tensor& weights)
    : root_weights_(weights.sqrt().flatten()) {
  if (tasks.size(0) > few_models) {
    directions_ = centred_tasks(tasks, weights);
    directions_.div_(directions_.norm(2, 1, true)).nan_to_num_(0, 0, 0);
    return;
  }
  basis_ = ((tasks.slice(0, 1) - tasks[0]).unsqueeze(-1).flatten(1) * root_weights_).t();
  if (basis_.size(1) == 0) return;
  const auto [u, sigma, vt] = at::linalg_svd(basis_, /*full_matrices=*/false);
  basis_ = u.slice(1, 0, (sigma > 1e-12 * sigma[0]).sum().item<int64_t>());
}

int64_t ComparisonSubspace::rank() const {
  if (basis_.defined()) return basis_.size(1);
  return directions_.norm().item<double>() > 0 ? -1 : 0;
}

ComparisonSubspace::Parts ComparisonSubspace::split(const Tensor& field) const {
  const Tensor e = field.flatten() * root_weights_;
  if (directions_.defined()) return split_by_gram(directions_, e);
  const Tensor coefficients = basis_.t().mv(e);
  return {.inside = coefficients.norm().item<double>(),
          .perpendicular = (e - basis_.mv(coefficients)).norm().item<double>()};
}

}  // namespace residua
