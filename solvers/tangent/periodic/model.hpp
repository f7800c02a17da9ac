#pragma once

#include <memory>
#include <optional>

#include "solvers/discretization/fourier/periodic_rates.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// How a library stores a periodic problem's solution.
struct PeriodicLayout {
  Timeline time{};
  std::vector<int64_t> model_points{};  ///< Empty for ordinary differential equations.
  std::vector<int64_t> task_points{};
  std::vector<Derivative> stored{};
  bool has_field_axis = false;
  /// As in `SteppedCase`.
  bool corrects_fully = false;
};

/// All the symbolic work that the cases of a periodic library have in common. It serves any number
/// of threads. Shapes of points have at least one axis, as series have.
class PeriodicModel {
 public:
  /// `example` shows which inputs a case has, and `posed` is its problem. Numbers that are among
  /// the problem's parameters may differ in other cases. `written` is the same problem with values
  /// that depend on no case. Throws NotCovered.
  PeriodicModel(const CaseProblem& posed, const Problem& written, const CaseInputs& example,
                PeriodicLayout layout);

  const PeriodicForm& form() const { return *form_; }
  const std::shared_ptr<const PeriodicForm>& shared_form() const { return form_; }
  const PeriodicLayout& layout() const { return layout_; }
  const Timeline& time() const { return layout_.time; }
  const BoxGrid& models() const { return models_; }
  const BoxGrid& task() const { return task_; }
  std::vector<int64_t> model_points() const;
  std::vector<int64_t> task_points() const;
  /// The unknowns that a frame stores.
  const std::vector<int64_t>& stored() const { return stored_; }
  bool is_affine() const { return is_affine_; }

  /// What sees all that is narrow in the stages' own formulas.
  const std::vector<int64_t>& least_points() const { return least_points_; }
  int64_t least_steps() const { return least_steps_; }

  PeriodicData data(const std::vector<CaseInputs>& cases) const;

  std::vector<int64_t> frame_shape(const BoxGrid& grid) const;
  /// The task quadrature. Shape: task.
  Tensor weights() const;
  /// Without the mean of each field that has a free constant. Shapes: [..., frame], the same.
  Tensor centred(const Tensor& frames) const;
  /// As `ProxySolver::tasks`.
  Tensor tasks(const Tensor& predictions) const;

 private:
  /// Where a component's initial value comes from: a formula, or else an input.
  struct Start {
    std::optional<Formulas> formula{};
    std::string input{};
    std::optional<int64_t> field{};  ///< Along the input's last axis.
  };

  Start start_of(int component, const Problem& problem, const CaseInputs& example) const;
  void find_scales(Problem written);

  std::shared_ptr<const PeriodicForm> form_;
  PeriodicLayout layout_;
  BoxGrid models_;
  BoxGrid task_;
  std::vector<CoefficientColumn> columns_;
  std::vector<int64_t> stored_;
  std::vector<int64_t> free_;  // Indices into a frame's fields.
  std::vector<Start> starts_;
  bool is_affine_;
  std::vector<int64_t> formula_points_;  // On which formulas of the coordinates are sampled.
  std::vector<int64_t> least_points_;
  int64_t least_steps_ = 1;
};

}  // namespace residua
