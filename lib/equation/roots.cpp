#include "equation/roots.hpp"

#include <symengine/subs.h>
#include <symengine/visitor.h>

#include <cmath>

#include "equation/program.hpp"
#include "equation/symbolic.hpp"

namespace residua {
namespace {

Expression clamp_roots(const Expression& expression, const Parameters& parameters) {
  const auto part = [&](const Symbolic& tree) { return Expression({tree}, expression.size()); };
  sym::map_basic_basic clamped;
  for (const Symbolic& raised : sym::atoms<sym::Pow>(*expression.tree().root)) {
    const Expression base = part(raised->get_args()[0]);
    const Expression exponent = part(raised->get_args()[1]);
    if (base.derivatives().empty() || !exponent.is_constant()) continue;
    if (const double p = constant_value(exponent, parameters); p > 0 && p != std::trunc(p)) {
      clamped[raised] = where_less(base, 0, 0, part(raised)).tree().root;
    }
  }
  return clamped.empty() ? expression : part(sym::xreplace(expression.tree().root, clamped));
}

}  // namespace

Problem with_clamped_roots(Problem problem) {
  for (Family& family : problem.families) {
    family.residual = clamp_roots(family.residual, problem.parameters);
  }
  return problem;
}

}  // namespace residua
