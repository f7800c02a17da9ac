#pragma once
// The symbolic work that the cases of a library share. It serves any number of threads.

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "solvers/discretization/differences/compiled_scheme.hpp"
#include "solvers/discretization/volumes/compiled_law.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"
#include "solvers/tangent/equation/task_layout.hpp"

namespace residua {

/// Where the expressions of a problem need a grid's care.
struct DataGeometry {
  DataScales scales;
  differences::Cuts cuts{};
  std::vector<NarrowStretch> in_time{};
};

/// A problem as finite differences take it.
struct DifferenceForm {
  Problem problem;
  std::vector<Derivative> columns;  ///< Of the known fields.
  differences::CompiledScheme compiled;
  /// Whether its grids are fitted to the DataGeometry, and not even.
  bool is_fitted = false;
  /// Whether an equation has branches that its grids do not follow.
  bool has_stray_branches = false;
  /// Whether it is of first order, with speeds that depend on the fields.
  bool may_steepen = false;
  /// The walled axes along which a case may flow in through a side that has no condition.
  std::vector<int> odd_axes{};
};

/// A derivative in space of a known field, on some grid.
using KnownValues = std::function<Tensor(const Derivative& derivative)>;

/// The problem of all cases that have the same inputs, and zero for the same numbers. After its own
/// fields come the known ones: coefficients, and initial values under their `initial_name`.
class ProblemForm {
 public:
  /// The inputs are `by_component`. Throws InputError.
  ProblemForm(const DeclaredProblem& declared, Discretisation wanted, const TaskLayout& layout,
              const CaseInputs& inputs);

  /// Its parameters are those of the first case.
  const Problem& problem() const { return problem_; }
  int unknowns() const { return unknowns_; }
  const std::vector<Derivative>& components() const { return components_; }
  bool evolves(int64_t component) const { return evolves_[component]; }
  /// The derivatives of known fields that its equations and conditions name.
  const std::vector<Derivative>& known_derivatives() const { return known_derivatives_; }
  const TaskMeasure& measure() const { return *measure_; }
  /// Null unless it is a conservation law, for finite volumes.
  const CompiledLaw* law() const { return law_ ? &*law_ : nullptr; }
  /// Whether a constraint had to be restated, or could not be.
  bool is_constrained() const { return restated_ || !constraint_gap_.empty(); }

  /// Zero where nothing gives them. Shape: [grid, components].
  Tensor initial_values(const Parameters& parameters, const BoxGrid& grid,
                        const KnownValues& known) const;

  std::shared_ptr<const DataGeometry> geometry(const Parameters& parameters) const;
  /// `known` is on the task grid. Throws NotCovered.
  std::shared_ptr<const DifferenceForm> differences(const Parameters& parameters,
                                                    const DataGeometry& geometry,
                                                    const KnownValues& known) const;

 private:
  void state_initial_values(const DeclaredProblem& declared, const CaseInputs& inputs);
  void restate_constraints();
  void study_parameters(const CaseInputs& inputs);
  DataGeometry find_geometry(const Parameters& parameters) const;
  DifferenceForm find_differences(const Parameters& parameters, const DataGeometry& geometry,
                                  const KnownValues& known) const;
  /// What may differ between cases that share a scheme. Throws NotCovered.
  void check_case(const DifferenceForm& form, const Parameters& parameters,
                  const KnownValues& known) const;
  Tensor stacked(const std::vector<Derivative>& columns, const KnownValues& known) const;

  Problem problem_;
  int unknowns_;
  std::vector<Derivative> components_;
  std::vector<bool> evolves_;
  std::vector<Derivative> known_derivatives_;
  std::vector<int> free_fields_;
  std::optional<Problem> restated_;
  std::string constraint_gap_;
  std::optional<TaskMeasure> measure_;
  std::optional<CompiledLaw> law_;
  std::vector<Derivative> initial_inputs_;
  std::optional<Kernel> initial_;
  /// The coefficients that are constant, and so decide the order of an equation.
  std::optional<Kernel> constant_slopes_;
  std::size_t constant_slope_count_ = 0;
  /// Null if the cases' numbers can move it.
  std::shared_ptr<const DataGeometry> geometry_;

  mutable std::mutex mutex_;
  mutable std::map<std::vector<int64_t>, std::shared_ptr<const DifferenceForm>> differences_;
};

}  // namespace residua
