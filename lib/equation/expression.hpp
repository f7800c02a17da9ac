#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/multi_index.hpp"

namespace residua {

/// One field's partial derivative: u, u_t or v_xy.
struct Derivative {
  int field = 0;
  MultiIndex orders{};
  auto operator<=>(const Derivative&) const = default;
};

/// Parameter values by name. Expressions keep parameters as symbols, so a curriculum can change
/// them.
using Parameters = std::map<std::string, double>;

class CoordinateFunction;
struct FluxForm;

/// A real function of the coordinates, the parameters and the fields' derivatives. Cheap to copy.
///
/// Whatever would give no finite real number, such as 1/0 or sqrt(-1), throws std::domain_error.
class Expression {
 public:
  /// Zero.
  Expression();
  Expression(double number);
  static Expression of(const Derivative& derivative);
  static Expression of(std::shared_ptr<const CoordinateFunction> function);
  static Expression coordinate(int axis);
  static Expression parameter(const std::string& name);

  /// The derivatives that it names, sorted.
  std::vector<Derivative> derivatives() const;
  /// The parameters that it names, sorted.
  std::vector<std::string> parameters() const;
  bool names_coordinates() const;
  bool names_parameters() const;
  /// Whether a branch's condition names this derivative, which `partial` does not show.
  bool branches_on(const Derivative& derivative) const;
  /// Whether it names neither fields nor coordinates.
  bool is_constant() const { return derivatives().empty() && !names_coordinates(); }

  /// d expression / d derivative, with all other derivatives held fixed. Where an expression has
  /// branches, this and `along` differentiate the branch in force.
  Expression partial(const Derivative& derivative) const;
  /// The total derivative along an axis: x u gives u + x u_x.
  Expression along(int axis) const;
  Expression along(const MultiIndex& orders) const;

  /// The same as `along`, and remembered as a divergence in the result's `flux_form`.
  Expression divergence(int axis) const;
  /// The expression as it was written, before the product rule. Sums, products, quotients and
  /// branches keep the divergences of their parts; any other operation expands them, and lists
  /// them with a factor of zero.
  FluxForm flux_form() const;
  bool has_divergences() const { return flux_form_ != nullptr; }
  /// The same function, written as `form`.
  Expression written_as(FluxForm form) const;

  /// With these derivatives and parameters replaced, all at once. Replacing u leaves u_x alone.
  Expression substituted(const std::map<Derivative, Expression>& by_derivative,
                         const std::map<std::string, Expression>& by_parameter = {}) const;
  /// The terms whose sum it is: itself alone, if it is no sum.
  std::vector<Expression> terms() const;

  /// About how many symbols and operations it has when written out in full.
  std::int64_t size() const { return size_; }
  /// How deep its operations nest.
  std::int64_t depth() const;

  /// The SymEngine tree, which equation/symbolic.hpp defines.
  struct Tree;
  Expression(Tree tree, std::int64_t size);
  const Tree& tree() const { return *tree_; }

 private:
  std::shared_ptr<const Tree> tree_;
  std::shared_ptr<const FluxForm> flux_form_;
  std::int64_t size_ = 1;
};

/// factor d(flux)/d(axis). The flux may hold divergences of its own.
struct Divergence {
  Expression factor{};
  int axis = 0;
  Expression flux{};
};

/// rest + the sum of the divergences. Where a flux jumps, this says more than the expanded
/// expression: `diff(k*u_x, x)` keeps k u_x continuous, and a step inside `diff` is a point load.
struct FluxForm {
  Expression rest{};
  std::vector<Divergence> divergences{};
};

Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression power(const Expression& base, const Expression& exponent);
/// a < b ? p : q.
Expression where_less(const Expression& a, const Expression& b, const Expression& p,
                      const Expression& q);

/// A function that expressions may call by name.
struct NamedFunction {
  std::string name;
  std::size_t arity;
  Expression (*apply)(const std::vector<Expression>& arguments);
};

/// sin, cos, ..., abs, sign, min, max.
const std::vector<NamedFunction>& named_functions();

}  // namespace residua
