#include "rank/screen.hpp"

#include "rank/scores.hpp"

namespace residua {

Screen screen_between(const GridResult& coarse, const GridResult& fine, const Tensor& weights) {
  require_shape(coarse.tasks, fine.tasks.sizes(), "the lifted candidates");
  const Tensor origin = at::zeros_like(weights);
  const auto norms = [&](const Tensor& fields) {
    return squared_distances(origin, fields, weights).sqrt();
  };
  return {.distances = norms(coarse.tasks - coarse.proxy),
          .candidate_drift = norms(fine.tasks - coarse.tasks),
          .proxy_drift = norms((fine.proxy - coarse.proxy).unsqueeze(0)).item<double>(),
          .error_drift = norms((fine.proxy - coarse.proxy) - (fine.tasks - coarse.tasks))};
}

Tensor covered_pairs(const Screen& screen) {
  const Tensor eps = screen.candidate_drift + screen.proxy_drift;
  const Tensor is_below = (screen.distances + eps).unsqueeze(1) < screen.distances - eps;
  return is_below | is_below.t();
}

}  // namespace residua
