#pragma once

#include <optional>

#include "solvers/reference/adaptive_elements.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/points/point_cloud.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// How a library holds a declared problem's solutions at points. A frame has the shape [point], or
/// [point, field].
struct PointsLayout {
  std::vector<Derivative> stored{};
  bool has_field_axis = false;
  std::optional<Timeline> time{};
};

/// One case of such a library, which finite elements solve on one mesh after another. Inputs that
/// vary in space are linear between the points. The declared problem and the layout must outlive
/// it.
class PointCase {
 public:
  /// Makes no mesh. Throws InputError, with no file.
  PointCase(const DeclaredProblem& declared, const PointsLayout& layout, CaseInputs inputs);

  const PointsLayout& layout() const { return layout_; }
  const Problem& problem() const { return form_->problem(); }
  const PointCloud& cloud() const { return *cloud_; }
  /// Those of a state: the first and the last if the models give only the final frame.
  std::vector<double> times() const;

  /// The task of a state or a prediction, without the means that the problem leaves free.
  /// Shapes: [..., state] -> [..., task].
  Tensor task(const Tensor& states) const;
  Tensor centred(const Tensor& frames) const;
  Tensor frame_weights() const;
  Tensor weights() const;
  double norm(const Tensor& task) const;

  struct Solved {
    Tensor state;
    Tensor error;  ///< An estimate. Shape: task.
    double unknowns = 0;
  };
  /// The solution on the next mesh. `share` of its norm is the error that is aimed at. Throws
  /// SolveFailure.
  Solved solve_next(double share);
  /// On further meshes until the error is below that share, or no finer mesh can be had.
  Solved solve_to(double share);

  /// How the first mesh's task moves if the inputs are known at only half of the points, which
  /// about doubles their error. Undefined if no input varies in space. Throws SolveFailure.
  Tensor input_error() const;

 private:
  /// With the inputs' values at the `chosen` points, or at all if that is undefined.
  std::shared_ptr<const elements::WeakForm> form_from(const Tensor& chosen) const;
  void state_initial_values(Problem& problem, const Tensor& chosen) const;
  bool has_varying_inputs() const;
  elements::AdaptiveElements solver_for(std::shared_ptr<const elements::WeakForm> form) const;
  Solved advance(elements::AdaptiveElements& solver, double share) const;

  const DeclaredProblem& declared_;
  const PointsLayout& layout_;
  CaseInputs inputs_;
  Problem open_;  // With the coefficient fields after its own.
  std::optional<PointCloud> cloud_;
  std::shared_ptr<const elements::WeakForm> form_;
  Tensor is_free_;  // By stored field: 1 if its constant is free.
  std::optional<elements::AdaptiveElements> solver_;
  Solved first_{};
  double first_share_ = 0;
};

}  // namespace residua
