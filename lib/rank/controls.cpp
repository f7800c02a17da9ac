#include "rank/controls.hpp"

#include <vector>

namespace residua {

Tensor control_proxies(const TaskStep& own, std::span<const double> alphas,
                       const Tensor& foreign_step) {
  require_shape(foreign_step, own.step.sizes(), "another input's correction");
  std::vector<Tensor> proxies;
  for (const double alpha : alphas) proxies.push_back(own.anchor + alpha * own.step);
  proxies.push_back(own.anchor - own.step);
  proxies.push_back(own.anchor + foreign_step);
  return at::stack(proxies);
}

Tensor trajectory_distances(const Physics& physics, const Tensor& truth, const Tensor& states) {
  const Tensor squares = (states - truth).square_().mul_(physics.frame_weights());
  return squares.flatten(2).sum(2).mean(1).sqrt();
}

}  // namespace residua
