#include "rank/diagnosis.hpp"

#include "rank/distance_bounds.hpp"
#include "rank/scores.hpp"
#include "rank/shared_response.hpp"

namespace residua {
namespace {

/// The median of the distances from one model to the others, of which its own zero is the least.
Tensor typical(const Tensor& distances) {
  return std::get<0>(distances.sort())[distances.size(0) / 2];
}

/// At most `few_models`, evenly spaced: enough to find a central one.
Tensor sample_of(const Tensor& models) {
  return models.slice(0, 0, std::nullopt, 1 + (models.size(0) - 1) / few_models);
}

}  // namespace

Misfit misfit_of(const Tensor& proxy, const Tensor& tasks, const Tensor& weights) {
  const Tensor some = sample_of(tasks);
  const Tensor distances = squared_distances(some[medoid(some, weights)], tasks, weights).sqrt();
  const Tensor reach = 5 * typical(distances);
  // Where most models coincide, the others are all that there is to judge by.
  const Tensor near = tasks.index({(distances <= reach) | (reach == 0)});
  const Tensor mean = near.mean(0);
  return {.correction = squared_distances(mean, proxy.unsqueeze(0), weights).sqrt().item<double>(),
          .spread = squared_distances(mean, near, weights).mean().sqrt().item<double>()};
}

int64_t outlier_of(const Tensor& states) {
  const Tensor w = states.flatten(1);
  const Tensor some = sample_of(w);
  const Tensor centre = some[std::get<0>(at::cdist(some, some).median(1)).argmin()];
  const Tensor apart = (w - centre).norm(2, 1);
  const Tensor drag = (w.mean(0) - centre).norm();
  const Tensor drags = (drag > centre.norm() / 4) & (drag > 3 * typical(apart));
  return drags.item<bool>() ? apart.argmax().item<int64_t>() : no_winner;
}

}  // namespace residua
