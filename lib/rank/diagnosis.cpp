#include "rank/diagnosis.hpp"

#include "rank/scores.hpp"
#include "rank/shared_response.hpp"

namespace residua {
namespace {

/// The median of the distances from one model to the others, of which its own zero is the least.
Tensor typical(const Tensor& distances) {
  return std::get<0>(distances.sort())[distances.size(0) / 2];
}

}  // namespace

Misfit misfit_of(const Tensor& proxy, const Tensor& tasks, const Tensor& weights) {
  const Tensor distances = squared_distances(tasks[medoid(tasks, weights)], tasks, weights).sqrt();
  const Tensor reach = 5 * typical(distances);
  // Where most models coincide, the others are all that there is to judge by.
  const Tensor near = tasks.index({(distances <= reach) | (reach == 0)});
  const Tensor mean = near.mean(0);
  return {.correction = squared_distances(mean, proxy.unsqueeze(0), weights).sqrt().item<double>(),
          .spread = squared_distances(mean, near, weights).mean().sqrt().item<double>()};
}

int64_t outlier_of(const Tensor& states) {
  const Tensor w = states.flatten(1);
  const Tensor apart = at::cdist(w, w);  // [N, N]
  const auto centre = std::get<0>(apart.median(1)).argmin().item<int64_t>();
  const Tensor drag = (w.mean(0) - w[centre]).norm();
  const Tensor drags = (drag > w[centre].norm() / 4) & (drag > 3 * typical(apart[centre]));
  return drags.item<bool>() ? apart[centre].argmax().item<int64_t>() : no_winner;
}

}  // namespace residua
