#pragma once

#include <functional>
#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// A derivative in space of a coefficient field. Expressions read it as one more coordinate.
struct CoefficientColumn {
  std::string name{};
  MultiIndex orders{};
  bool operator==(const CoefficientColumn&) const = default;
};

/// One case's problem. Column j is the coordinate of index `problem.axes.size() + j`.
struct CaseProblem {
  Problem problem{};
  std::vector<CoefficientColumn> columns{};
};

/// Replaces the last `count` fields of a problem, and their derivatives, by what they mean.
Problem without_coefficient_fields(Problem problem, int64_t count,
                                   const std::function<Expression(const Derivative&)>& meaning);

/// Turns the last `count` fields of a problem into columns.
CaseProblem with_columns(const Problem& problem, int64_t count);

/// The keys of a problem file that say what is to be solved, and not how to train or score it.
Value posed_part(const Value& settings);

/// That part of a problem file's text, at desk scale. Throws InputError, naming `source`.
Value parse_posed_part(const std::string& text, const std::string& source);

/// The refusal of a problem that ranking does not cover.
InputError cannot_rank(const std::string& why, const std::string& remedy);

/// The problem of a library, whose parameters and definitions each case may replace by numbers or
/// by fields. All errors are InputError.
class DeclaredProblem {
 public:
  /// From a library's attribute `problem`.
  explicit DeclaredProblem(const Settings& attributes);
  /// From a `posed_part`.
  explicit DeclaredProblem(Value posed);

  /// With the file's own values, and the conditions that its [transform] imposes.
  const Problem& as_written() const { return written_; }
  /// The parameters and definitions, in the order written.
  const std::vector<std::string>& coefficients() const { return coefficients_; }
  /// Whether the file leaves this coefficient to be learned, so that a case must give it.
  bool is_learned(const std::string& name) const;

  /// What is stepped in time: field by field, its value and its time derivatives below the highest.
  const std::vector<Derivative>& components() const { return components_; }
  /// Whether the equations hold a time derivative of this field.
  bool evolves(int field) const { return time_orders_.at(field) > 0; }

  std::vector<std::string> names_of(const std::vector<Derivative>& components) const;
  /// "pde: u_t - u_xx = 0", for each equation.
  std::vector<std::string> equation_lines() const;

  /// The `components` that a prediction holds: each field, or each with its lower time derivatives.
  std::vector<int64_t> stored_components(const Settings& attributes, at::IntArrayRef prediction,
                                         bool has_field_axis) const;
  /// The initial values and coefficients that a case may give. `space` is the shape of one field,
  /// and `frame` that of the `stored` ones.
  std::vector<InputLayout> input_layouts(const std::vector<Derivative>& stored,
                                         const std::vector<int64_t>& space,
                                         const std::vector<int64_t>& frame) const;
  Timeline timeline(const Settings& attributes, int64_t frames) const;

  /// The same problem, with each definition that these inputs replace by a number as a parameter.
  DeclaredProblem with_parameters(const CaseInputs& inputs) const;

  /// An input with no axes is a number, and any other a field. Inputs that are no coefficients are
  /// passed over.
  CaseProblem for_case(const CaseInputs& inputs) const;
  /// The same with those fields after the problem's own.
  Problem with_coefficient_fields(const CaseInputs& inputs) const {
    return read_for(posed_, inputs);
  }
  /// The same for all cases that have the same inputs, and zero for the same numbers. A number is
  /// the parameter `parameter_for` its name, and the coefficient fields follow the problem's own.
  Problem for_cases_like(const CaseInputs& inputs) const;
  static std::string parameter_for(const std::string& input) { return "given_" + input + "_0"; }
  /// Whether the bounds of the domain may depend on the inputs.
  bool may_move_domain() const;

 private:
  /// With the coefficient fields after its own.
  Problem read_for(Value posed, const CaseInputs& inputs) const;
  void require_rankable() const;
  void find_components();

  Value posed_;
  Problem written_;
  std::vector<std::string> coefficients_;
  std::vector<int> time_orders_;
  std::vector<Derivative> components_;
};

/// Whether every equation and side condition is affine in the fields.
bool is_affine(const Problem& problem);

}  // namespace residua
