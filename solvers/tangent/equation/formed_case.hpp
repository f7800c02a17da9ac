#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "solvers/tangent/equation/problem_form.hpp"

namespace residua {

/// One case of a ProblemForm.
struct FormedCase {
  std::shared_ptr<const ProblemForm> form{};
  Parameters parameters{};
  std::vector<Tensor> known{};  ///< Each known field, on the models' grid.
  std::shared_ptr<const DataGeometry> geometry{};
  /// Null only for a cavity, and for a conservation law that differences do not cover.
  std::shared_ptr<const DifferenceForm> differences{};
  bool is_cavity = false;  ///< Whether it is an EnclosedFlow.

  const TaskMeasure& measure() const { return form->measure(); }
  /// The models' grid, over this case's domain.
  BoxGrid known_grid() const;
  /// The form's problem, with this case's parameters.
  Problem problem() const;
  /// A derivative of a known field on the task grid.
  Tensor known_values(const Derivative& derivative) const;
  /// What the case gives at the first time. Shape: [task grid, stored].
  Tensor first_frame() const;
  /// Throws SolveFailure unless a grid has points in all that is narrow in the expressions.
  void require_seen_by(const BoxGrid& grid) const;
};

/// Finds the form of each case of a library. It serves any number of threads, and throws
/// InputError.
class CaseForms {
 public:
  CaseForms(DeclaredProblem declared, Discretisation wanted, TaskLayout layout);

  const DeclaredProblem& declared() const { return declared_; }
  /// Whether Fourier steps cover the problem, unless it forms shocks.
  bool uses_fourier() const { return uses_fourier_; }

  /// With `initial` split into its components, each under its `initial_name`.
  CaseInputs by_component(CaseInputs inputs) const;
  bool has_conservation_law(const std::vector<CaseInputs>& cases) const;

  /// Without a geometry or a scheme.
  FormedCase outline(const CaseInputs& inputs) const;
  /// With them, and checked.
  static FormedCase completed(FormedCase formed);

 private:
  std::shared_ptr<const ProblemForm> form_of(const CaseInputs& inputs) const;

  DeclaredProblem declared_;
  Discretisation wanted_;
  TaskLayout layout_;
  bool uses_fourier_;
  bool may_move_domain_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const ProblemForm>> forms_;
};

}  // namespace residua
