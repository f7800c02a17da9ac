#include "equation/learned_scale.hpp"

#include <cmath>
#include <optional>

#include "equation/program.hpp"
#include "equation/symbolic.hpp"

namespace residua {
namespace {

/// The square of an expression's learned factor, which is 1 at the guesses, if it has one.
std::optional<Expression> squared_learned_factor(const Expression& expression,
                                                 const Problem& problem) {
  if (!learned_in(expression, problem.learned)) return std::nullopt;
  if (expression.is_constant()) {
    const double at_guess = constant_value(expression, problem.parameters);
    return power(at_guess == 0 ? expression : expression / at_guess, 2);
  }
  const sym::Basic& root = *expression.tree().root;
  const bool is_sum = sym::is_a<sym::Add>(root);
  if (!is_sum && !sym::is_a<sym::Mul>(root)) return std::nullopt;

  const sym::vec_basic parts = root.get_args();
  std::optional<Expression> whole;
  for (const Symbolic& part : parts) {
    const auto factor = squared_learned_factor(Expression({part}, expression.size()), problem);
    if (!factor && is_sum) return std::nullopt;
    if (factor) whole = !whole ? *factor : is_sum ? *whole + *factor : *whole * *factor;
  }
  return is_sum ? *whole / static_cast<double>(parts.size()) : whole;
}

}  // namespace

Expression without_learned_scale(const Expression& residual, const Problem& problem) {
  if (residual.derivatives().empty()) return residual;
  const std::optional<Expression> squared = squared_learned_factor(residual, problem);
  if (!squared || constant_value(*squared, problem.parameters) == 0) return residual;
  return residual / power(*squared, 0.5);
}

}  // namespace residua
