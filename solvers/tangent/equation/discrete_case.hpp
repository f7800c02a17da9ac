#pragma once

#include <memory>
#include <optional>

#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/discretization/fourier/evolution.hpp"
#include "solvers/discretization/grid.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// The times at which the sides are probed for inflow.
inline constexpr int64_t probed_times = 21;

enum class Discretisation { automatic, fourier, differences };

/// Whether Fourier steps cover a problem, once it has an initial state: every axis of space is
/// periodic, and the equations are explicit in their highest time derivatives.
bool suits_fourier(const DeclaredProblem& declared);

/// The name under which [initial] and /inputs give a component: "initial_u_t".
std::string initial_name(const Problem& problem, const Derivative& component);

void set_initial_value(Problem& problem, const Derivative& component, const Expression& value);

/// The refusals of a case that has no such value, and of a problem that no scheme takes.
InputError lacks_initial_value(const Problem& problem, const Derivative& component);
InputError not_covered(const NotCovered& gap);

/// One case of a declared problem on a grid. All errors are InputError, with no file.
class DiscreteCase {
 public:
  /// The inputs lie on the grid of that shape. Among them, under its `initial_name`, is each
  /// component's initial value, unless [initial] or the equations are to give it.
  DiscreteCase(const DeclaredProblem& declared, CaseProblem posed, const CaseInputs& inputs,
               const std::vector<int64_t>& shape, Discretisation wanted);

  const Problem& problem() const { return problem_; }
  const BoxGrid& grid() const { return grid_; }

  /// Of a problem in time. Frames have the shape [grid, components].
  const Tensor& initial() const { return initial_; }
  FrameMap map(const Timeline& time) const;

  // Of a problem that takes finite differences.
  const differences::Scheme& scheme() const { return *scheme_; }
  /// The steady state, or the first one in time, found from `hint` if that is defined. Shape:
  /// [grid, components]. Throws SolveFailure.
  Tensor equilibrium(const Tensor& hint = {}) const;

 private:
  void state_initial_values(const DeclaredProblem& declared, const CaseInputs& inputs);
  void choose_fourier(Discretisation wanted, int64_t columns);
  void fill_columns(const std::vector<CoefficientColumn>& columns, const CaseInputs& inputs);
  Tensor derivative_of(const Tensor& values, const MultiIndex& orders) const;
  void make_differences(const DeclaredProblem& declared);
  void find_initial(const DeclaredProblem& declared, const CaseInputs& inputs);
  Tensor written_initial(const Derivative& component) const;

  Problem problem_;
  BoxGrid grid_;
  Tensor columns_;  // [grid points, k]
  std::optional<Evolution> evolution_;
  std::optional<differences::Scheme> scheme_;
  Tensor initial_;
};

}  // namespace residua
