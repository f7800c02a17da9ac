#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "equation/expression.hpp"

namespace residua {

/// What is wrong with an expression's text.
struct ExpressionError : std::runtime_error {
  ExpressionError(const std::string& cause, std::string fix)
      : std::runtime_error(cause), remedy(std::move(fix)) {}

  std::string remedy;
  int column = 0;  ///< In characters, from 1. The parser fills it in.
};

/// The expression that a name stands for. Throws ExpressionError if there is none. `dn` asks for
/// "normal(x)" and the like, and `inside` for "inside(name)", which is negative in that region.
using Lookup = std::function<Expression(const std::string& name)>;

/// Reads
///
///     sum     = product {("+" | "-") product}
///     product = signed {("*" | "/") signed}
///     signed  = ("+" | "-") signed | atom [("^" | "**") signed]
///     atom    = number | name | "(" sum ")" | function "(" sum {"," sum} ")"
///             | "where(" test "," sum "," sum ")" | "diff(" sum "," axis {"," axis} ")"
///             | "dn(" sum ")" | "inside(" name ")"
///     test    = sum ("<" | "<=" | ">" | ">=") sum | "inside(" name ")"
///
/// SymEngine's own parser crashes on some texts, accepts unknown functions and reports no places.
/// Throws ExpressionError, also for a text or a result so large that it would exhaust the machine.
Expression parse_expression(std::string_view text, const std::vector<std::string>& axes,
                            const Lookup& lookup);

/// Returns its argument, or throws ExpressionError if that has too many terms.
Expression within_size(Expression expression);

/// The total derivative along an axis, refused with ExpressionError where it grows too large.
Expression differentiate(const Expression& expression, int axis);
Expression differentiate(Expression expression, const MultiIndex& orders);

/// Whether a text is letters, digits and underscores, and starts with a letter.
bool is_name(std::string_view text);

/// Whether a problem may not declare the name: pi and most functions.
bool is_reserved(const std::string& name);

}  // namespace residua
