#include "pinn/channels.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <map>
#include <optional>

#include "equation/program.hpp"

namespace residua {
namespace {

using Axes = std::bitset<max_axes>;

/// How expressions depend on the highest pure derivative along each axis.
struct TopTerms {
  /// The axes on which every such dependence is linear, with a constant coefficient.
  Axes linear;
  /// Those coefficients, for each expression and field.
  std::map<std::pair<std::size_t, int>, Combination> coefficients;
};

TopTerms top_terms(const std::vector<Expression>& expressions, const Parameters& parameters,
                   const MultiIndex& highest) {
  TopTerms terms;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (highest[axis] == 0) continue;
    terms.linear.set(axis);
    for (std::size_t e = 0; e < expressions.size(); ++e) {
      for (const Derivative& top : expressions[e].derivatives()) {
        if (top.orders[axis] < highest[axis]) continue;
        const Expression coefficient = expressions[e].partial(top);
        const bool is_mixed = top.orders != along(axis, highest[axis]);
        if (is_mixed || !coefficient.is_constant() || expressions[e].branches_on(top)) {
          terms.linear.reset(axis);
        } else {
          terms.coefficients[{e, top.field}][axis] = constant_value(coefficient, parameters);
        }
      }
    }
  }
  return terms;
}

/// The weights to which all coefficients on these axes are proportional, if there are such.
std::optional<Combination> common_combination(const TopTerms& terms, Axes axes) {
  std::optional<Combination> common;
  for (const auto& [source, coefficients] : terms.coefficients) {
    Combination weights{};
    double first = 0;
    std::size_t present = 0;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (!axes[axis] || coefficients[axis] == 0) continue;
      if (present++ == 0) first = coefficients[axis];
      weights[axis] = coefficients[axis] / first;
    }
    if (present == 0) continue;
    if (!common) common = weights;
    const auto agree = [](double a, double b) { return std::abs(a - b) <= 1e-15 * std::abs(a); };
    // A ratio of coefficients beyond 1e12 could leave the range of float32.
    const auto is_tame = [](double w) {
      return std::abs(w) < 1e12 && (w == 0 || std::abs(w) > 1e-12);
    };
    if (present < axes.count() || !std::ranges::equal(weights, *common, agree) ||
        !std::ranges::all_of(weights, is_tame)) {
      return std::nullopt;
    }
  }
  return common;
}

}  // namespace

JetShape channels_for(const std::vector<Expression>& expressions, const Parameters& parameters) {
  std::vector<MultiIndex> named;
  MultiIndex highest{};
  for (const Expression& expression : expressions) {
    for (const Derivative& derivative : expression.derivatives()) {
      named.push_back(derivative.orders);
      std::ranges::transform(highest, derivative.orders, highest.begin(), std::ranges::max);
    }
  }

  const TopTerms terms = top_terms(expressions, parameters, highest);
  Combination best{};
  std::size_t most = 1;
  for (unsigned long subset = 0; subset < 1U << max_axes; ++subset) {
    const Axes axes(subset);
    if (axes.count() <= most || (axes & terms.linear) != axes) continue;
    if (const auto combination = common_combination(terms, axes)) {
      best = *combination;
      most = axes.count();
    }
  }
  return jet_shape(named, best);
}

}  // namespace residua
