#include "solvers/discretization/differences/compiled_scheme.hpp"

#include <algorithm>

namespace residua::differences {
namespace {

/// The rate that makes a rule hold, if it can be had before those of later components and rules.
std::optional<Expression> explicit_rate(const Scheme& scheme, const Rule& rule,
                                        const std::vector<Derivative>& rates) {
  if (rule.adds_rate) return 0 - rule.residual;
  const Unknowns& unknowns = scheme.unknowns;
  std::optional<Derivative> own;
  for (const Derivative& rate : rates) {
    const int component = unknowns.component_of(rate);
    const bool is_known = component < rule.component &&
                          std::ranges::count(scheme.rules, component, &Rule::component) == 1;
    if (total_order(rate.orders) > rate.orders[0]) return std::nullopt;
    if (component == rule.component) own = rate;
    if (component != rule.component && !is_known) return std::nullopt;
  }
  if (!own || rule.across || rule.residual.branches_on(*own)) return std::nullopt;
  const Expression inertia = rule.residual.partial(*own);
  if (std::ranges::count(inertia.derivatives(), *own) > 0) return std::nullopt;
  return (0 - rule.residual.substituted({{*own, 0}})) / inertia;
}

}  // namespace

CompiledScheme::CompiledScheme(Scheme source, const std::vector<int>& free_fields)
    : scheme(std::move(source)), is_explicit(scheme.unknowns.marches) {
  const Unknowns& unknowns = scheme.unknowns;
  for (const int field : free_fields) free_components.push_back(unknowns.last_component(field));
  for (const Rule& rule : scheme.rules) {
    const std::vector<Derivative>& inputs =
        named.emplace_back(active_derivatives(rule.residual, scheme.parameters));
    std::vector<Expression> slopes;
    std::vector<Derivative> rates;
    bool is_curved = false;
    for (const Derivative& d : inputs) {
      slopes.push_back(rule.residual.partial(d));
      if (!slopes.back().derivatives().empty() || rule.residual.branches_on(d)) is_curved = true;
      if (unknowns.is_rate(d)) rates.push_back(d);
    }
    RuleKernels& added = kernels.emplace_back(Kernel({rule.residual}, inputs, unknowns.marches),
                                              Kernel(slopes, inputs, unknowns.marches));
    added.is_linear = !is_curved;
    is_linear = is_linear && !is_curved;
    added.is_algebraic = !rule.adds_rate && rates.empty();
    if (added.is_algebraic || !is_explicit) continue;
    const std::optional<Expression> rate = explicit_rate(scheme, rule, rates);
    if (rate) added.rate.emplace(std::vector{*rate}, inputs, true);
    is_explicit = rate.has_value();
  }
}

}  // namespace residua::differences
