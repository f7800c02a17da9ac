// Where models predict the last frame alone, the anchor has no effect. The raw residual is then
// `duration` times the score, and so is no independent baseline.

#include "solvers/tangent/shooting.hpp"

#include <cmath>
#include <vector>

namespace residua {
namespace {

void require_finite_frame(const Tensor& frame, const char* solver, int64_t index) {
  if (frame.isfinite().all().item<bool>()) return;
  throw SolveFailure({.solver = solver,
                      .reason = "it blew up on the way to this frame",
                      .step = index,
                      .residual = NAN,
                      .remedy = "raise `substeps`, and check the units of the inputs"});
}

}  // namespace

Tensor StoredPart::of(const Tensor& frame) const {
  return components.defined() ? frame.index_select(-1, components).view(shape) : frame;
}

Tensor StoredPart::into(const Tensor& frame, const Tensor& stored) const {
  if (!components.defined()) return stored;
  std::vector<int64_t> extents = frame.sizes().vec();
  extents.back() = components.size(0);
  return frame.index_copy(-1, components, stored.reshape(extents));
}

Tensor Shooting::lift(const Tensor& prediction) const {
  const Tensor frames = case_.lift(prediction);
  return time_.is_final_only() ? at::stack({initial(), frames[-1]}) : frames;
}

Tensor Shooting::weights() const {
  if (!time_.judges_all_frames) return case_.weights;
  return at::stack(std::vector(time_.frames, case_.weights / time_.frames));
}

void Shooting::require_state(const Tensor& state) const {
  std::vector<int64_t> shape = case_.weights.sizes().vec();
  shape.insert(shape.begin(), time_.intervals() + 1);
  require_shape(state, shape, "a trajectory");
}

double Shooting::energy(const Tensor& defect) const {
  require_state(defect);
  const Tensor rows = defect.square().reshape({defect.size(0), -1}).mv(case_.weights.flatten());
  return (rows[0] + time_.spacing() * rows.slice(0, 1).sum()).item<double>();
}

Tensor Shooting::defect(const Tensor& state) const {
  require_state(state);
  if (time_.is_final_only()) return state - solution();
  std::vector<Tensor> r = {state[0] - initial()};
  Tensor reached = case_.initial;
  for (int64_t k = 0; k < time_.intervals(); ++k) {
    reached = case_.map(k, case_.part.into(reached, state[k]), {}).value;
    r.push_back(state[k + 1] - case_.part.of(reached));
  }
  return at::stack(r);
}

Tensor Shooting::correction(const Tensor& state) const {
  require_state(state);
  return is_affine() ? solution() - state : sweep(state).correction;
}

Shooting::Sweep Shooting::sweep(const Tensor& state) const {
  const StoredPart& part = case_.part;
  std::vector<Tensor> r = {state[0] - initial()};
  Tensor w = part.into(case_.initial, state[0]);
  // delta_0 = -r_0
  Tensor z = case_.initial - w;
  std::vector<Tensor> delta = {part.of(z)};
  for (int64_t k = 0; k < time_.intervals(); ++k) {
    // delta_{k+1} = Phi'(w_k) delta_k - r_{k+1}
    const auto [value, tangent] = case_.map(k, w, z);
    w = part.into(value, state[k + 1]);
    const Tensor jump = w - value;
    z = tangent - jump;
    require_finite_frame(z, "the tangent solve", k + 1);
    r.push_back(part.of(jump));
    delta.push_back(part.of(z));
  }
  return {.defect = at::stack(r), .correction = at::stack(delta)};
}

const Tensor& Shooting::solution() const {
  if (solution_.defined()) return solution_;
  std::vector<Tensor> w = {initial()};
  Tensor reached = case_.initial;
  for (int64_t k = 0; k < time_.intervals(); ++k) {
    reached = case_.map(k, reached, {}).value;
    require_finite_frame(reached, "the direct solve", k + 1);
    w.push_back(case_.part.of(reached));
  }
  return solution_ = at::stack(w);
}

}  // namespace residua
