#include "solvers/tangent/trajectory.hpp"

#include <cmath>
#include <stdexcept>

#include "core/error.hpp"

namespace residua {

double TrajectoryPhysics::energy(const Tensor& defect) const {
  require_state(defect);
  const Tensor sum = defect[0].square().sum() + frames_.spacing * defect.slice(0, 1).square().sum();
  return frames_.cell * sum.item<double>();
}

void TrajectoryPhysics::require_state(const Tensor& state) const {
  std::vector<int64_t> shape = initial_.sizes().vec();
  shape.insert(shape.begin(), frames_.count);
  require_shape(state, shape, "a trajectory");
}

std::span<double> frame_entries(const Tensor& frame) {
  if (!frame.is_contiguous()) throw std::invalid_argument("a frame's entries must be contiguous");
  return {frame.data_ptr<double>(), static_cast<std::size_t>(frame.numel())};
}

void require_finite_frame(const Tensor& frame, const char* solver, int64_t index) {
  if (frame.isfinite().all().item<bool>()) return;
  throw SolveFailure({.solver = solver,
                      .reason = "it blew up on the way to this frame",
                      .step = index,
                      .residual = NAN,
                      .remedy = "raise `substeps`, and check the units of the inputs"});
}

}  // namespace residua
