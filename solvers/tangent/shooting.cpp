#include "solvers/tangent/shooting.hpp"

namespace residua {

Tensor StoredPart::of(const Tensor& frame) const {
  return components.defined() ? frame.index_select(-1, components).view(shape) : frame;
}

Tensor StoredPart::into(const Tensor& frame, const Tensor& stored) const {
  if (!components.defined()) return stored;
  std::vector<int64_t> extents = frame.sizes().vec();
  extents.back() = components.size(0);
  return frame.index_copy(-1, components, stored.reshape(extents));
}

Shooting::Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames, StoredPart part)
    : TrajectoryPhysics(part.of(initial), frames),
      map_(std::move(map)),
      part_(std::move(part)),
      start_(std::move(initial)) {}

Tensor Shooting::defect(const Tensor& state) const {
  require_state(state);
  std::vector<Tensor> r = {state[0] - initial()};
  Tensor reached = start_;
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    map_->seek(k);
    reached = map_->advance(part_.into(reached, state[k]));
    r.push_back(state[k + 1] - part_.of(reached));
  }
  return at::stack(r);
}

Shooting::Sweep Shooting::sweep(const Tensor& state) const {
  require_state(state);
  std::vector<Tensor> r = {state[0] - initial()};
  Tensor w = part_.into(start_, state[0]);
  // delta_0 = -r_0
  Tensor z = start_ - w;
  std::vector<Tensor> delta = {part_.of(z)};
  for (int64_t k = 0; k + 1 < frames().count; ++k) {
    // delta_{k+1} = Phi'(w_k) delta_k - r_{k+1}
    map_->seek(k);
    const auto [value, tangent] = map_->linearise(w, z);
    w = part_.into(value, state[k + 1]);
    const Tensor jump = w - value;
    z = tangent - jump;
    require_finite_frame(z, "the tangent solve", k + 1);
    r.push_back(part_.of(jump));
    delta.push_back(part_.of(z));
  }
  return {.defect = at::stack(r), .correction = at::stack(delta)};
}

Tensor Shooting::solve() const {
  std::vector<Tensor> w = {initial()};
  Tensor reached = start_;
  for (int64_t k = 1; k < frames().count; ++k) {
    map_->seek(k - 1);
    reached = map_->advance(reached);
    require_finite_frame(reached, "the direct solve", k);
    w.push_back(part_.of(reached));
  }
  return at::stack(w);
}

FinalFrame::FinalFrame(std::unique_ptr<FrameMap> map, const Tensor& initial, Frames frames,
                       const StoredPart& part)
    : TrajectoryPhysics(part.of(initial), frames),
      shooting_(std::move(map), initial, frames, part) {}

Tensor FinalFrame::lift(const Tensor& prediction) const {
  return at::stack({initial(), shooting_.lift(prediction)[-1]});
}

Tensor FinalFrame::defect(const Tensor& state) const {
  require_state(state);
  if (!solution_.defined()) solution_ = shooting_.solve();
  return state - solution_;
}

}  // namespace residua
