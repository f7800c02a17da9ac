#pragma once

#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "rank/physics.hpp"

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

  /// The same problem, with each definition that these inputs replace by a number as a parameter.
  DeclaredProblem with_parameters(const CaseInputs& inputs) const;

  /// An input with no axes is a number, and any other a field. Inputs that are no coefficients are
  /// passed over.
  CaseProblem for_case(const CaseInputs& inputs) const;

 private:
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
