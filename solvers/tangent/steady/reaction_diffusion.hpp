#pragma once

#include "solvers/tangent/family.hpp"
#include "solvers/tangent/steady/equation.hpp"

namespace residua {

/// What both makers below return.
class SteadyFamily : public PhysicsFamily {
 public:
  /// The task grid, on which the inputs lie.
  virtual const SteadyGrid& grid() const = 0;
  virtual FaceAverage average() const = 0;
  /// Throws InputError, as `pose` does.
  virtual SteadyEquation equation_of(const CaseInputs& inputs) const = 0;
};

/// Cubic reaction-diffusion, -div(a grad u) + lambda u + gamma u^3 = f, with u = 0 on the boundary.
///
/// Attributes, all optional: `grid`, `face_average`, `length_x`, `length_y` and, on nodes,
/// `task_points`. Prediction: [nx, ny]. Inputs: `lambda` and `gamma` [], and `diffusion` and
/// `forcing` on the task grid, which is the prediction's or has `task_points` nodes per axis.
std::unique_ptr<PhysicsFamily> make_reaction_diffusion(const Settings& attributes,
                                                       at::IntArrayRef prediction);

/// Darcy flow: the same with lambda = gamma = 0, whose inputs may be left out.
std::unique_ptr<PhysicsFamily> make_darcy(const Settings& attributes, at::IntArrayRef prediction);

}  // namespace residua
