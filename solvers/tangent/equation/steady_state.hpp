#pragma once

#include "solvers/discretization/differences/difference_system.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"

namespace residua {

/// One case of a declared problem without time. A state has the shape [grid, fields], or the grid's
/// for one field. The defect is each node's equations, or on a wall its conditions.
class DeclaredSteadyState final : public Physics {
 public:
  /// With `corrects_fully`, the correction goes all the way to the zero of the defect, and not by
  /// one linear step.
  DeclaredSteadyState(DiscreteCase posed, std::vector<int64_t> shape, bool corrects_fully);

  Tensor lift(const Tensor& prediction) const override;
  Tensor task(const Tensor& state) const override { return state; }
  Tensor weights() const override { return system_.weights().reshape(shape_); }
  bool is_affine() const override { return is_affine_; }
  Tensor defect(const Tensor& state) const override;
  /// By the trapezoid rule inside the box, and on its walls by their own.
  double energy(const Tensor& defect) const override;
  Tensor correction(const Tensor& state) const override;

 private:
  DiscreteCase case_;
  std::vector<int64_t> shape_;  // Of a state.
  bool is_affine_;
  bool corrects_fully_;
  mutable differences::DifferenceSystem system_;
};

}  // namespace residua
