#include "rank/distance_bounds.hpp"

#include <algorithm>

namespace residua {

Tensor centred_tasks(const Tensor& tasks, const Tensor& weights) {
  const Tensor y = tasks.unsqueeze(-1).flatten(1);
  const auto centre = std::get<1>(y.norm(2, 1).median(0)).item<int64_t>();
  return (y - y[centre]).mul_(weights.sqrt().flatten());
}

Tensor gram_of(const Tensor& rows) {
  constexpr int64_t block = 128;
  const int64_t count = rows.size(0);
  Tensor gram = at::empty({count, count}, rows.options());
  for (int64_t first = 0; first < count; first += block) {
    const int64_t end = std::min(first + block, count);
    const Tensor part = rows.slice(0, first, end).mm(rows.slice(0, 0, end).t());
    gram.slice(0, first, end).slice(1, 0, end).copy_(part);
    gram.slice(0, 0, end).slice(1, first, end).copy_(part.t());
  }
  return gram;
}

DistanceBounds distance_bounds(const Tensor& tasks, const Tensor& weights) {
  Tensor z = centred_tasks(tasks, weights);
  const Tensor gram = gram_of(z);
  const Tensor r = z.square_().sum(1).sqrt();
  const Tensor reach = r.unsqueeze(1) + r;
  // |z_j - z_i|^2 = r_i^2 + r_j^2 - 2 z_i'z_j loses at most about n roundings of (r_i + r_j)^2.
  const Tensor squares = (r.square().unsqueeze(1) + r.square()).sub_(gram, 2);
  const Tensor doubt = reach.square().mul_(0x1p-52 * static_cast<double>(z.size(1) + 16));
  // The triangle inequality is sharper for a model that is far off, and survives an overflow.
  return {.lower = (squares - doubt).sqrt_().fmax((r.unsqueeze(1) - r).abs_()).fill_diagonal_(0),
          .upper = (squares + doubt).sqrt_().fmin(reach).fill_diagonal_(0)};
}

}  // namespace residua
