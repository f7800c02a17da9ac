#pragma once

#include "solvers/discretization/elliptic/equation.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

/// What `make_reaction_diffusion` and `make_darcy` return.
class SteadyFamily : public PhysicsFamily {
 public:
  /// The task grid, on which the inputs lie.
  virtual const BoxGrid& grid() const = 0;
  virtual FaceAverage average() const = 0;
  /// Throws InputError, as `pose` does.
  virtual SteadyEquation equation_of(const CaseInputs& inputs) const = 0;
};

}  // namespace residua
