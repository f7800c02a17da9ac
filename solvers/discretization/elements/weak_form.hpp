#pragma once
// A problem as finite elements read it. Each equation is written f0 - div f1 = 0, where neither
// part has a second derivative, and for a test function v becomes
//
//     int f0 v + f1 . grad v - int_boundary (f1 . n - L g) v = 0.
//
// g are the conditions that name derivatives, in any form, and the matrix L is such that the last
// integrand has no normal derivative left. The other conditions replace the rows of their nodes.

#include <map>
#include <optional>

#include "equation/problem.hpp"
#include "equation/terms.hpp"
#include "solvers/discretization/kernel.hpp"

namespace residua::elements {

inline bool is_zero(const Expression& expression) { return is_same(expression, 0); }

/// One unknown function of space: a field, or the rate of one that is of second order in time.
struct Component {
  Derivative derivative{};
  bool has_rate = false;
  /// Whether its equation is of second order in it, so that it takes boundary conditions.
  bool diffuses = false;
  /// Whether it does not, but has its gradient in another's equation. Its degree is then lower by
  /// one, which makes Taylor and Hood's pair.
  bool is_pressure = false;
};

/// A component, its rate, or the slope of either along an axis of space.
struct Operand {
  int component = 0;
  std::optional<int> along{};
  bool is_rate = false;
};

/// A coefficient, times a test function or its slope.
struct WeakTerm {
  Operand test{};
  Expression coefficient{};
};

/// Terms, compiled with their derivatives.
struct Integrand {
  std::vector<Operand> tests;
  std::vector<Operand> inputs;
  Kernel values;  ///< One output for each test.
  /// The test and the input of each output of `slopes`.
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  Kernel slopes;
};

struct Condition {
  std::string name{};
  Expression residual{};
  std::vector<int> parts{};  ///< As in `ElementMesh::patches`.
  std::optional<Expression> where{};
};

/// What some conditions together make of a piece of the boundary.
struct BoundaryForm {
  std::vector<WeakTerm> terms{};
  /// The conditions on values, each with the first component that it names as its test.
  std::vector<WeakTerm> essential{};
  /// For each of those, how it weighs the components.
  std::vector<std::map<int, Expression>> directions{};
  /// p - p0, where a pressure is given beside the whole velocity, and so sets only its constant.
  std::vector<WeakTerm> gauges{};
};

class WeakForm {
 public:
  /// The parameter, normally 1, by which all terms of second order are multiplied.
  static constexpr const char* diffusion_scale = "diffusion scale";
  /// The coordinates from this one on are the outward normal.
  static constexpr int first_normal = 64;

  /// Throws NotCovered.
  explicit WeakForm(Problem problem);

  const Problem& problem() const { return problem_; }
  /// The problem's axes from this one on are space.
  int first_axis() const { return problem_.has_time() ? 1 : 0; }
  int dimension() const { return static_cast<int>(problem_.axes.size()) - first_axis(); }
  const std::vector<Component>& components() const { return components_; }
  bool has_pressure() const;
  bool is_linear() const { return is_linear_; }
  /// Whether the equations name only slopes of a component, so that they leave its constant free.
  bool ignores_constant(int component) const;

  /// Nothing if no state or rate holds the derivative.
  std::optional<Operand> operand_for(const Derivative& derivative) const;
  Integrand compiled(const std::vector<WeakTerm>& terms) const;

  /// A field's equation has the rows of its last component.
  const std::vector<WeakTerm>& cell_terms() const { return cell_terms_; }
  /// Those of the L2 projection of [initial], or of zero where that gives nothing.
  const std::vector<WeakTerm>& initial_terms() const { return initial_terms_; }

  const std::vector<Condition>& conditions() const { return conditions_; }
  /// Whether one of these parts of the boundary is the end of a periodic axis.
  bool is_seam(const std::vector<int>& parts) const;
  /// For these indices of `conditions`. Throws NotCovered, naming `place`, unless they give each
  /// field that diffuses a condition.
  BoundaryForm boundary_form(const std::vector<int>& holding, const std::string& place) const;

 private:
  /// f0 - div f1.
  struct Balance {
    Expression source;
    std::vector<Expression> fluxes;
  };

  void require_domain() const;
  Balance balance_of(const Family& equation) const;
  void pair_with_fields(const std::vector<Balance>& balances);
  void read_conditions();
  void require_conditions_on_box() const;

  int order_in_space(const Derivative& derivative) const;
  Derivative slope_of(int field, int axis) const;
  int first_component(int field) const { return operand_for({field}).value().component; }
  int last_component(int field) const;
  /// How an expression changes with a field's normal derivative.
  Expression normal_slope(const Expression& expression, int field) const;
  /// The factor of a pressure's slope along an axis in a field's equation.
  Expression pressure_factor(int field, int pressure, int axis) const;
  void add_essential(const Expression& residual, BoundaryForm& form) const;
  /// Adds conditions of zero normal derivative for what a given pressure drives, until all count.
  void complete_outflow(int pressure, std::vector<Expression>& conditions) const;

  Problem problem_;
  std::vector<int> time_orders_;
  std::vector<Balance> balances_;  // By field.
  std::vector<int> diffusing_;     // Fields.
  std::vector<Component> components_;
  std::vector<WeakTerm> cell_terms_;
  std::vector<WeakTerm> initial_terms_;
  std::vector<Condition> conditions_;
  bool is_linear_ = true;
};

/// Whether a problem has a geometry or a condition on part of a side, which no grid can follow.
bool are_needed_for(const Problem& problem);

}  // namespace residua::elements
