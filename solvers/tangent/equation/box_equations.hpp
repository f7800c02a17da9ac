#pragma once

#include <memory>

#include "solvers/reference/differences/discrete_equations.hpp"
#include "solvers/tangent/equation/box_grid.hpp"

namespace residua {

/// A scheme of finite differences on a grid, in this process alone. States are tensors of the
/// shape [grid, components], or any other with as many entries in that order.
class BoxEquations {
 public:
  /// Touches no PETSc object.
  BoxEquations(differences::Scheme scheme, const BoxGrid& grid);
  BoxEquations(const BoxEquations&) = delete;
  BoxEquations& operator=(const BoxEquations&) = delete;
  ~BoxEquations();

  const differences::Scheme& scheme() const { return scheme_; }

  /// The steady state, or the first one of a scheme that marches, found from `hint` if that is
  /// defined. Shape: [nodes, nodes, components]. Throws SolveFailure.
  Tensor equilibrium(const Tensor& hint = {});

  // These three need a PetscLock.
  differences::DiscreteEquations& discrete();
  differences::Vector vector_of(const Tensor& state);
  Tensor state_of(Vec vector, at::IntArrayRef shape);

 private:
  struct Parts;
  differences::Scheme scheme_;
  std::array<int, 2> cells_{};
  std::unique_ptr<Parts> parts_;  // Made on first use.
};

}  // namespace residua
