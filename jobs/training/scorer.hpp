#pragma once

#include "equation/problem.hpp"
#include "io/solution_file.hpp"
#include "pinn/readout.hpp"

namespace residua {

/// Measures a network against a reference: |prediction - reference| / |reference|, in Euclidean
/// norms over all its points.
class Scorer {
 public:
  Scorer(const Problem& problem, const GridSolution& reference, at::TensorOptions options);

  /// The error of all the problem's scores stacked, and then of each alone.
  std::vector<double> errors(const Weights& weights) const;

  /// |prediction - reference|^2 and |reference|^2 of each score. Shapes: [scores], float64.
  Tensor squared_gaps(const Weights& weights) const;
  Tensor squared_sizes() const;

 private:
  Readout readout_;
  Tensor points_;
  Tensor expected_;  ///< Shape: [scores, n], float64.
};

}  // namespace residua
