#pragma once

#include <optional>
#include <string>
#include <vector>

#include "equation/expression.hpp"

namespace residua {

/// A parameter that training determines. What is trained is a free number z, which starts at 0. The
/// map from z keeps the parameter within its bounds, and moves it in proportion to its size, so
/// that one learning rate suits any units.
struct LearnedParameter {
  std::string name{};
  double guess = 0;  ///< Strictly between the bounds.
  std::optional<double> min{};
  std::optional<double> max{};

  /// Without a bound, guess + s sinh z, where s is |guess|, or 1 if that is 0. With one,
  /// bound + (guess - bound) exp z. With two, a logistic curve from one to the other.
  Expression value(const Expression& z) const;
  /// The same for a number, which need not be finite.
  double value_at(double z) const;
};

/// The first of these parameters that an expression names, or nullptr.
const LearnedParameter* learned_in(const Expression& expression,
                                   const std::vector<LearnedParameter>& learned);

}  // namespace residua
