#pragma once

#include <functional>
#include <memory>

#include "solvers/tangent/equation/box_equations.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// How the states of one case of a declared problem are read, corrected and compared.
struct CaseReading {
  /// Shapes: prediction -> the same on the task grid.
  std::function<Tensor(const Tensor&)> lift{};
  Tensor weights{};  ///< The quadrature of a frame, or of a steady state.
  bool is_affine = false;
  /// Whether the correction goes all the way to the zero of the defect, and not by one linear step.
  bool corrects_fully = false;
};

/// Multiple shooting. The task is the last frame, or all of them if `time.judges_all_frames`.
std::unique_ptr<Physics> trajectory_physics(const Timeline& time, March march, CaseReading reading);

/// The defect is each node's equations, or on a wall its conditions. `row_weights`, of a state's
/// shape, give its energy.
std::unique_ptr<Physics> steady_physics(std::shared_ptr<BoxEquations> equations, Tensor row_weights,
                                        CaseReading reading);

}  // namespace residua
