#include "pinn/channels.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <format>
#include <map>
#include <optional>

#include "equation/interfaces.hpp"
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
  for (unsigned long subset = 0; subset <= terms.linear.to_ulong(); ++subset) {
    const Axes axes(subset);
    if (axes.count() <= most || (axes & terms.linear) != axes) continue;
    if (const auto combination = common_combination(terms, axes)) {
      best = *combination;
      most = axes.count();
    }
  }
  return jet_shape(named, best);
}

void require_trainable_derivatives(const Problem& problem, const Settings& root) {
  // Families that have the same points share a pass.
  std::map<Role, std::vector<MultiIndex>> named;
  for (const Family& family : problem.families) {
    bool is_highly_mixed = false;
    for (const Derivative& derivative : family.residual.derivatives()) {
      MultiIndex orders = derivative.orders;
      named[family.role].push_back(orders);
      if (problem.has_time()) orders[0] = 0;
      is_highly_mixed |= total_order(orders) > std::max(2, std::ranges::max(orders));
    }
    if (!is_highly_mixed || family.role != Role::equation) continue;
    for (const Divergence& term : divergences_in(family.residual)) {
      if (term.flux.derivatives().empty() || level_sets(term.flux).empty()) continue;
      throw root.table("equations")
          .error(family.name,
                 "something jumps inside `diff`, and the conditions on such an interface are not "
                 "known for mixed derivatives above second order",
                 "smooth the jump with tanh");
    }
  }
  for (const auto& [role, derivatives] : named) {
    const int needed = channels_needed(derivatives);
    if (needed <= max_channels) continue;
    throw root.error(role == Role::equation ? "equations" : "",
                     std::format("it takes {} derivatives, with those beneath them, but a network "
                                 "carries at most {}",
                                 needed - 1, max_channels - 1),
                     "add a field for a lower derivative, with an equation that defines it");
  }
}

}  // namespace residua
