#pragma once
// The nodes of a tree for the functions that SymEngine lacks, or would rewrite.

#include <memory>
#include <string>
#include <vector>

#include "equation/coordinate_function.hpp"
#include "equation/symbolic.hpp"

namespace residua {

/// What is called, with the arguments a and b unless it is a CoordinateFunction.
struct Callee {
  enum class Kind {
    atan2,     ///< The angle of the point (b, a), in [-pi, pi].
    quotient,  ///< floor(a / b)
    mod,       ///< a - b floor(a / b)
    function   ///< A derivative of `function`, with an argument for each of its axes.
  };

  Kind kind = Kind::function;
  std::shared_ptr<const CoordinateFunction> function{};
  MultiIndex orders{};
};

/// Its derivatives are those between its jumps.
class Call : public sym::FunctionWrapper {
 public:
  Call(Callee callee, const sym::vec_basic& arguments);

  const Callee& callee() const { return callee_; }

  // NOLINTBEGIN(bugprone-reserved-identifier): the names are SymEngine's.
  sym::hash_t __hash__() const override;
  bool __eq__(const sym::Basic& other) const override;
  // NOLINTEND(bugprone-reserved-identifier)
  int compare(const sym::Basic& other) const override;
  Symbolic create(const sym::vec_basic& arguments) const override;
  sym::RCP<const sym::Number> eval(long bits) const override;
  Symbolic diff_impl(const sym::RCP<const sym::Symbol>& symbol) const override;

 private:
  /// With respect to one argument.
  Symbolic partial(std::size_t k) const;

  Callee callee_;
};

/// A call, or its value if the arguments are numbers. Throws std::domain_error if it has none.
Symbolic call_of(const Callee& callee, const sym::vec_basic& arguments);

/// Null for any other node.
const Call* as_call(const sym::Basic& tree);

/// The distinct calls in a tree, each after those within its arguments.
std::vector<const Call*> calls_in(const Symbolic& tree);

/// What a call gives on numbers.
double value_of(const Callee& callee, const std::vector<double>& arguments);

}  // namespace residua
