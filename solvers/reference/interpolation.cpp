#include "solvers/reference/interpolation.hpp"

#include <cmath>

namespace residua {

Tensor interpolation_matrix(const Tensor& nodes, const Tensor& places, int order, int width) {
  const int64_t count = nodes.size(0);
  const Tensor first = (at::searchsorted(nodes, places) - width / 2).clamp(0, count - width);
  const Tensor columns = first.unsqueeze(1) + at::arange(width);  // [m, width]
  const Tensor offsets = nodes.take(columns) - places.unsqueeze(1);
  const Tensor reach = offsets.abs().amax(1, /*keepdim=*/true);
  // The weights are exact for each power: sum_j w_j s_j^k = k! if k = order, and otherwise 0.
  const Tensor powers = at::linalg_vander(offsets / reach).transpose(1, 2);
  const Tensor moments = at::zeros_like(offsets);
  moments.select(1, order).fill_(std::tgamma(order + 1));
  const Tensor weights = at::linalg_solve(powers, moments.unsqueeze(2)).squeeze(2);
  return at::zeros({places.size(0), count}, at::kDouble)
      .scatter_(1, columns, weights / reach.pow(order));
}

}  // namespace residua
