#include "solvers/tangent/shooting.hpp"

#include <cmath>

#include "core/error.hpp"

namespace residua {
namespace {

void require_finite(const Tensor& frame, const char* solver, int64_t index) {
  if (frame.isfinite().all().item<bool>()) return;
  throw SolveFailure({.solver = solver,
                      .reason = "it blew up on the way to this frame",
                      .step = index,
                      .residual = NAN,
                      .remedy = "raise `substeps`, and check the units of the inputs"});
}

}  // namespace

Shooting::Shooting(std::unique_ptr<FrameMap> map, Tensor initial, Frames frames)
    : map_(std::move(map)), initial_(std::move(initial)), frames_(frames) {}

void Shooting::require_state(const Tensor& state) const {
  std::vector<int64_t> shape = initial_.sizes().vec();
  shape.insert(shape.begin(), frames_.count);
  require_shape(state, shape, "a trajectory");
}

Tensor Shooting::defect(const Tensor& state) const {
  require_state(state);
  std::vector<Tensor> r = {state[0] - initial_};
  for (int64_t k = 0; k + 1 < frames_.count; ++k) {
    r.push_back(state[k + 1] - map_->advance(state[k]));
  }
  return at::stack(r);
}

double Shooting::energy(const Tensor& defect) const {
  require_state(defect);
  const Tensor sum = defect[0].square().sum() + frames_.spacing * defect.slice(0, 1).square().sum();
  return frames_.cell * sum.item<double>();
}

Tensor Shooting::correction(const Tensor& state) const {
  require_state(state);
  // delta_0 = -r_0
  std::vector<Tensor> delta = {initial_ - state[0]};
  for (int64_t k = 0; k + 1 < frames_.count; ++k) {
    // delta_{k+1} = Phi'(w_k) delta_k - r_{k+1}
    const auto [value, tangent] = map_->linearise(state[k], delta.back());
    delta.push_back(tangent - (state[k + 1] - value));
    require_finite(delta.back(), "the tangent solve", k + 1);
  }
  return at::stack(delta);
}

Tensor Shooting::solve() const {
  std::vector<Tensor> w = {initial_};
  for (int64_t k = 1; k < frames_.count; ++k) {
    w.push_back(map_->advance(w.back()));
    require_finite(w.back(), "the direct solve", k);
  }
  return at::stack(w);
}

}  // namespace residua
