// The stages of one SDIRK step from w are
//
//     B_i = w + sum_{j < i} (a_ij / gamma) (W_j - B_j)
//     F(t + c_i h, W_i, s (W_i - B_i)) = 0,  with s = 1 / (gamma h)
//
// The step ends at W_5. The tangent solves the derivative of each stage's equation. Near side
// values that move, the method's order drops to two.

#include <array>

#include "solvers/integrators/equal_steps.hpp"
#include "solvers/integrators/newton.hpp"
#include "solvers/integrators/sdirk.hpp"

namespace residua {
namespace {

using sdirk::diagonal;
using sdirk::stage_times;
using sdirk::stages;
using sdirk::tableau;

/// A state or its tangent, on the way through a step.
struct Stages {
  Tensor value;  ///< W_i, or until that is solved W_{i-1}, as its first guess.
  Tensor start{};
  Tensor base{};
  std::array<Tensor, stages> increments{};  ///< W_j - B_j.

  /// A smooth solution keeps about the rate of the stage before, which gives a better guess.
  void open(int i, bool is_smooth) {
    if (i == 0) start = value;
    base = start.clone();
    for (int j = 0; j < i; ++j) base.add_(increments.at(j), tableau.at(i).at(j) / diagonal);
    if (is_smooth) value = base + increments.at((i + stages - 1) % stages);
  }

  /// Returns whether the stage was solved.
  bool close(int i, const std::optional<Tensor>& solved) {
    if (!solved) return false;
    value = *solved;
    increments.at(i) = value - base;
    return true;
  }
};

class ImplicitMap {
 public:
  ImplicitMap(std::shared_ptr<DiscreteSystem> system, EqualSteps steps)
      : system_(std::move(system)), steps_(steps), shift_(1 / (diagonal * steps.size())) {}

  FrameStep operator()(int64_t k, const Tensor& w, const Tensor& z) {
    const Tensor unknown = at::full_like(w, NAN);
    if (!w.isfinite().all().item<bool>()) return {unknown, unknown};
    const PetscLock lock;
    Stages state{system_->from_points(w)};
    Stages tangent{z.defined() ? system_->from_points(z) : z};
    if (!cross(k, state, tangent)) {
      newton_.reset();  // Failed factors leave a mark in PETSc.
      return {unknown, unknown};
    }
    return {system_->to_points(state.value).view(w.sizes()),
            z.defined() ? system_->to_points(tangent.value).view(w.sizes()) : z};
  }

 private:
  /// Returns whether every stage converged.
  bool cross(int64_t k, Stages& w, Stages& z) {
    if (!newton_) {
      newton_.emplace(*system_, NewtonMethod{.stage_tolerance = 1e-12, .takes_options = false});
    }
    // The factors depend on this frame alone, so that earlier solves change no bit. Those of linear
    // equations are of the first time, and so seldom need renewing.
    newton_->linearise({steps_.time_at(system_->is_linear() ? 0 : k), w.value}, shift_);
    for (int64_t step = 0; step < steps_.count; ++step) {
      for (int i = 0; i < stages; ++i) {
        const double t = steps_.time_at(k, static_cast<double>(step) + stage_times.at(i));
        w.open(i, /*is_smooth=*/step > 0);  // The first step removes what is rough.
        if (!w.close(i, newton_->solve(w.value, t, shift_, w.base))) return false;
        if (!z.value.defined()) continue;
        z.open(i, /*is_smooth=*/step > 0);
        if (!z.close(i, solve_tangent({t, w.value, shift_ * w.increments.at(i)}, z))) return false;
      }
    }
    return true;
  }

  /// J(s) (dW - dB) + J(0) dB = 0, where J(s) = dF/dw + s dF/dw' at the solved stage.
  std::optional<Tensor> solve_tangent(const Instant& stage, const Stages& z) {
    if (!exact_.get()) exact_ = system_->make_matrix();
    const auto times = [&](const Tensor& x) { return system_->rows().multiply(exact_.get(), x); };
    system_->linearise(stage, 0, exact_.get());
    const Tensor source = times(z.base);
    system_->linearise(stage, shift_, exact_.get());
    return newton_->solve(z.value, {[&](const Tensor& x) { return times(x - z.base).add_(source); },
                                    [&](const Tensor& /*x*/) { return stage; }, shift_});
  }

  std::shared_ptr<DiscreteSystem> system_;
  EqualSteps steps_;
  double shift_;
  std::optional<Newton> newton_;  // Made on first use, as is the matrix.
  Matrix exact_;
};

}  // namespace

FrameMap trapezoidal_map(const std::shared_ptr<SemilinearSystem>& system, EqualSteps steps) {
  const auto newton = std::make_shared<std::optional<Newton>>();  // Made on first use.
  return [=](int64_t k, const Tensor& values, const Tensor& /*z*/) {
    if (!*newton)
      newton->emplace(
          *system, NewtonMethod{.step_tolerance = 1e-8, .most_steps = 50, .takes_options = false});
    const double shift = 2 / steps.size();
    Tensor w = system->from_points(values);
    for (int64_t step = 0; step < steps.count; ++step) {
      // F(t + h, W, shift (W - w)) + F(t, w, 0) = 0
      const double t = steps.time_at(k, static_cast<double>(step));
      const auto next =
          (*newton)->solve(w, t + steps.size(), shift, w - system->residual({t, w}) / shift);
      if (!next) {
        Stop stop = (*newton)->last_stop("the trapezoidal rule");
        stop.remedy = "set the attribute `scheme` to `runge_kutta`";
        throw SolveFailure(stop);
      }
      w = *next;
    }
    return FrameStep{system->to_points(w)};
  };
}

FrameMap implicit_map(const std::shared_ptr<DiscreteSystem>& system, EqualSteps steps) {
  return std::bind_front(&ImplicitMap::operator(), std::make_shared<ImplicitMap>(system, steps));
}

}  // namespace residua
