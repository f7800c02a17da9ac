#pragma once

#include <map>
#include <string>

#include "core/tensor.hpp"

namespace residua {

/// What defines one case, by name: its initial state, coefficients and forcing.
using CaseInputs = std::map<std::string, Tensor>;

/// One case's discrete problem F(w) = 0, and the linear task map C by which states are compared.
///
/// A state is a whole trajectory or a stationary field, on the task grid. Tensors are float64, on
/// the CPU, in physical units.
class Physics {
 public:
  virtual ~Physics() = default;

  /// The state that a model's prediction stands for. Shapes: prediction -> state.
  virtual Tensor lift(const Tensor& prediction) const = 0;

  /// C w. Shapes: state -> task.
  virtual Tensor task(const Tensor& state) const = 0;

  /// The task quadrature W: <a, b> = sum(W a b). Shape: task.
  virtual Tensor weights() const = 0;

  /// F(w), initial and boundary rows included. Shapes: state -> state.
  virtual Tensor defect(const Tensor& state) const = 0;

  /// The squared size of a defect, as a physics-informed loss would weigh its rows.
  virtual double energy(const Tensor& defect) const = 0;

  /// The delta satisfying F'(w) delta = -F(w), shortened if w + delta would not be admissible.
  /// Shapes: state -> state. Throws SolveFailure if the solve is unstable or unconverged.
  virtual Tensor correction(const Tensor& state) const = 0;
};

}  // namespace residua
