#pragma once

#include "solvers/discretization/elements/element_solution.hpp"
#include "solvers/integrators/adaptive_steps.hpp"

namespace residua::elements {

struct ElementOptions {
  int64_t cells = 0;  ///< Along the longest axis, in the first mesh.
  /// Zero for the usual one, or a lower one if the first mesh is fine already.
  int degree = 0;
};

/// The `cells` that suit a number of axes in space.
int64_t usual_cells(int dimension);

/// Solves on one mesh after another, each with about twice the cells. On each it takes elements of
/// two degrees in a row, and the next mesh is finer where those differ most.
///
/// Needs a live Runtime. Its calls are collective, and give or throw the same on every rank.
class AdaptiveElements {
 public:
  struct Level {
    ElementSolution solution;
    /// That of one degree less, and of longer steps in time, at the same nodes.
    ElementSolution coarser;
    double imbalance = 0;  ///< See ElementSystem.
  };

  /// `times` rise from the problem's first, or are one number if it is steady.
  AdaptiveElements(std::shared_ptr<const WeakForm> form, ElementOptions options,
                   std::vector<double> times, MPI_Comm comm);

  /// Throws SolveFailure. After that, the next mesh is finer everywhere.
  Level solve_next(StepControl control, const Progress& progress);
  /// Whether a failure is such that no further mesh will do.
  bool is_exhausted() const { return failures_ >= 3; }

  /// The last one, once there is one.
  const ElementMesh& mesh() const { return *mesh_; }
  int degree() const { return options_.degree; }
  /// On the last mesh, roughly.
  double unknowns() const;

 private:
  void advance_mesh();
  Level solve_pair(StepControl control, const Progress& progress);
  /// `steps` gets what `integrate` returns.
  Level solve_with(int degree, const StepControl& control, const Progress& progress,
                   std::vector<double>& steps);

  std::shared_ptr<const WeakForm> form_;
  ElementOptions options_;
  std::vector<double> times_;
  MPI_Comm comm_;
  std::optional<ElementMesh> mesh_;
  std::optional<ElementSolution> last_;
  Tensor indicators_;  // Squared, by cell. Undefined after a failure.
  int failures_ = 0;   // In a row.
};

}  // namespace residua::elements
