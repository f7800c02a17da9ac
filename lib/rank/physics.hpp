#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/tensor.hpp"
#include "rank/certifier.hpp"

namespace residua {

/// What defines one case, by name: its initial state, coefficients and forcing.
using CaseInputs = std::map<std::string, Tensor>;

/// A Newton step from a state w, as it was taken.
struct NewtonStep {
  /// The corrected state is w + delta: `alpha`, and any repair of w, are already in it.
  Tensor delta;
  /// The share of the full step that was admissible. At 0 the case is uncorrected.
  double alpha = 1;
  /// What the user should know about this case, as a clause. Empty for an ordinary step.
  std::string remark{};
};

/// One case's discrete problem F(w) = 0, and the linear task map C by which states are compared.
///
/// A state is a whole trajectory, of shape [frames, task], or a stationary field, of the task's
/// shape. Tensors are float64, on the CPU, in physical units. An object serves one thread.
class Physics {
 public:
  virtual ~Physics() = default;

  /// The state that a model's prediction stands for. Shapes: prediction -> state.
  virtual Tensor lift(const Tensor& prediction) const = 0;

  /// C w. Shapes: state -> task.
  virtual Tensor task(const Tensor& state) const = 0;

  /// The task quadrature W: <a, b> = sum(W a b). Shape: task.
  virtual Tensor weights() const = 0;

  /// The quadrature of one frame, which is W unless the task is a whole trajectory.
  virtual Tensor frame_weights() const { return weights(); }

  /// F(w), initial and boundary rows included. Shapes: state -> state.
  virtual Tensor defect(const Tensor& state) const = 0;

  /// The squared size of a defect, as a physics-informed loss would weigh its rows.
  virtual double energy(const Tensor& defect) const = 0;

  /// The delta satisfying F'(w) delta = -F(w), shortened if w + delta would not be admissible.
  /// Shapes: state -> state. Throws SolveFailure if the solve is unstable or unconverged.
  virtual Tensor correction(const Tensor& state) const = 0;

  /// `correction`, with how it came about. A physics that backtracks overrides both.
  virtual NewtonStep newton_step(const Tensor& state) const { return {.delta = correction(state)}; }

  /// Whether F is affine, so that one step from any state gives the solution.
  virtual bool is_affine() const { return false; }

  /// Baselines that this physics alone has, by name. Shapes: [N, state] -> [N] each.
  /// Throws SolveFailure.
  virtual std::map<std::string, Tensor> estimates(const Tensor& /*states*/) const { return {}; }

  /// Null if no bound is known for this physics. It must not outlive this object.
  virtual std::unique_ptr<Certifier> certifier() const { return nullptr; }
};

}  // namespace residua
