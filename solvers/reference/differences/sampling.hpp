#pragma once

#include <map>
#include <vector>

#include "equation/program.hpp"
#include "solvers/reference/differences/mesh.hpp"
#include "solvers/reference/sampled_solution.hpp"

namespace residua::differences {

/// Takes a mesh's states to the fields and scores on the problem's grid.
class GridSampler {
 public:
  /// `outputs` are the fields, then the scores. All four must outlive it.
  GridSampler(const Problem& problem, const Unknowns& unknowns, const Program& outputs,
              const Mesh& mesh);

  /// The state at the grid's next time, or the steady one. Shape: as from `Mesh::gather`.
  void add(const Tensor& state);

  /// Once every state has been added.
  SampledSolution solution() const;

 private:
  const Problem& problem_;
  const Unknowns& unknowns_;
  const Program& outputs_;
  std::map<Derivative, std::vector<Interpolation>> interpolations_;  ///< One per line.
  std::map<Derivative, std::vector<Tensor>> slices_;
};

/// A state on other lines, at the nodes of `mesh`. Shapes: as from `Mesh::gather`.
Tensor transfer(const Tensor& state, const std::array<Line, 2>& lines, const Mesh& mesh);

}  // namespace residua::differences
