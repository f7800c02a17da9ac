#include "solvers/tangent/shooting.hpp"

namespace residua {

Shooting::Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames)
    : TrajectoryPhysics(std::move(initial), frames), map_(std::move(map)) {}

Tensor Shooting::defect(const Tensor& state) const {
  require_state(state);
  std::vector<Tensor> r = {state[0] - initial()};
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    r.push_back(state[k + 1] - map_->advance(state[k]));
  }
  return at::stack(r);
}

Shooting::Sweep Shooting::sweep(const Tensor& state) const {
  require_state(state);
  std::vector<Tensor> r = {state[0] - initial()};
  // delta_0 = -r_0
  std::vector<Tensor> delta = {initial() - state[0]};
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    // delta_{k+1} = Phi'(w_k) delta_k - r_{k+1}
    const auto [value, tangent] = map_->linearise(state[k], delta.back());
    r.push_back(state[k + 1] - value);
    delta.push_back(tangent - r.back());
    require_finite_frame(delta.back(), "the tangent solve", k + 1);
  }
  return {.defect = at::stack(r), .correction = at::stack(delta)};
}

Tensor Shooting::solve() const {
  std::vector<Tensor> w = {initial()};
  for (int64_t k = 1; k < frames().count; ++k) {
    w.push_back(map_->advance(w.back()));
    require_finite_frame(w.back(), "the direct solve", k);
  }
  return at::stack(w);
}

FinalFrame::FinalFrame(std::unique_ptr<FrameMap> map, const Tensor& initial, Frames frames)
    : TrajectoryPhysics(initial, frames), shooting_(std::move(map), initial, frames) {}

Tensor FinalFrame::lift(const Tensor& prediction) const {
  return at::stack({initial(), shooting_.lift(prediction)[-1]});
}

Tensor FinalFrame::defect(const Tensor& state) const {
  require_state(state);
  if (!solution_.defined()) solution_ = shooting_.solve();
  return state - solution_;
}

}  // namespace residua
