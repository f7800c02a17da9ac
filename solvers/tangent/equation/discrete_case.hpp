#pragma once

#include <memory>
#include <optional>

#include "solvers/reference/evolution.hpp"
#include "solvers/tangent/equation/box_equations.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

enum class Discretisation { automatic, fourier, differences };

/// Whether Fourier steps cover a problem, once it has an initial state: every axis of space is
/// periodic, and the equations are explicit in their highest time derivatives.
bool suits_fourier(const DeclaredProblem& declared);

/// The name under which [initial] and /inputs give a component: "initial_u_t".
std::string initial_name(const Problem& problem, const Derivative& component);

/// One case of a declared problem on a grid. All errors are InputError, with no file.
class DiscreteCase {
 public:
  /// The inputs lie on the grid of that shape. Among them, under its `initial_name`, is each
  /// component's initial value, unless [initial] or the equations are to give it.
  DiscreteCase(const DeclaredProblem& declared, CaseProblem posed, const CaseInputs& inputs,
               const std::vector<int64_t>& shape, Discretisation wanted);

  const Problem& problem() const { return problem_; }
  const BoxGrid& grid() const { return grid_; }
  /// Null for Fourier steps.
  const std::shared_ptr<BoxEquations>& equations() const { return equations_; }

  /// Of a problem in time, with frames of the shape [grid, components].
  March march(const Timeline& time, StoredPart part) const;

 private:
  void state_initial_values(const DeclaredProblem& declared, const CaseInputs& inputs);
  void choose_fourier(Discretisation wanted);
  void fill_columns(const std::vector<CoefficientColumn>& columns, const CaseInputs& inputs);
  void make_differences(const DeclaredProblem& declared);
  void find_initial(const DeclaredProblem& declared, const CaseInputs& inputs);
  Tensor written_initial(const Derivative& component) const;

  Problem problem_;
  BoxGrid grid_;
  Tensor columns_;  // [grid points, k]
  std::optional<Evolution> evolution_;
  std::shared_ptr<BoxEquations> equations_;
  Tensor initial_;
};

}  // namespace residua
