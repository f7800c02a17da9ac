#pragma once

#include "solvers/reference/adaptive_elements.hpp"
#include "solvers/reference/refinement.hpp"

namespace residua {

/// Solves equations of second order on any domain in two or three dimensions, by AdaptiveElements.
/// The estimated error is the distance from the solution of one degree less.
class ElementSolver {
 public:
  /// Makes no mesh. Throws NotCovered for any other problem.
  explicit ElementSolver(const Problem& problem);

  const elements::WeakForm& form() const { return *form_; }
  /// The size is `ElementOptions::cells`, and each refinement is one more mesh.
  ReferenceSettings default_settings() const;

  /// On the problem's grid, or, if that leaves the domain, at those of its points which lie
  /// strictly inside. `degree` is as in ElementOptions. Needs a live Runtime, and is collective.
  /// Throws SolveFailure, on every rank.
  ConvergedSolution solve(const ReferenceSettings& settings, int degree, MPI_Comm comm,
                          const Progress& progress) const;

 private:
  /// With time first. Shapes: [n, dimension] -> [frames n, axes].
  Tensor at_all_times(const Tensor& places) const;
  /// Shapes: [n, dimension] -> [frames n] each.
  SampledSolution sampled(const elements::ElementSolution& solution,
                          const elements::LocatedPoints& located, const Tensor& places) const;

  std::shared_ptr<const elements::WeakForm> form_;
  GridOutputs outputs_;
};

}  // namespace residua
