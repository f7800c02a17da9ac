#include "equation/free_constants.hpp"

#include <algorithm>

#include "equation/axes.hpp"

namespace residua {
namespace {

bool has_free_constant(const Problem& problem, int field) {
  if (problem.transforms.contains(field)) return false;
  bool is_named = false;
  for (const Family& family : problem.families) {
    if (family.role == Role::initial) continue;
    for (const Derivative& d : family.residual.derivatives()) {
      if (d.field != field) continue;
      if (total_order(d.orders) == 0 || (problem.has_time() && d.orders[0] > 0)) return false;
      is_named = true;
    }
  }
  return is_named;
}

bool is_shifted_by_free_constant(const Problem& problem, const Expression& expression) {
  return std::ranges::any_of(expression.derivatives(), [&](const Derivative& d) {
    return total_order(d.orders) == 0 && has_free_constant(problem, d.field) &&
           expression.partial(d).is_constant();
  });
}

/// Which of the distinct values each entry is, in their order.
Tensor distinct_index(const Tensor& values) {
  return std::get<1>(at::_unique(values, /*sorted=*/true, /*return_inverse=*/true));
}

}  // namespace

std::vector<std::string> fields_with_free_constants(const Problem& problem) {
  std::vector<std::string> names;
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    if (has_free_constant(problem, field)) names.push_back(problem.fields[field]);
  }
  return names;
}

Tensor without_free_constants(const Problem& problem, const std::vector<Expression>& expressions,
                              const Tensor& values, const Tensor& points) {
  const Tensor centred = values.clone();
  for (int64_t e = 0; e < std::ssize(expressions); ++e) {
    if (!is_shifted_by_free_constant(problem, expressions[e])) continue;
    const Tensor times = problem.has_time() ? points.select(1, 0) : at::zeros_like(values[e]);
    Tensor owners = distinct_index(times);
    for (auto a = std::ssize(domain_axes(problem)); a < std::ssize(problem.axes); ++a) {
      owners = distinct_index(owners * points.size(0) + distinct_index(points.select(1, a)));
    }
    centred[e] -= (owners.bincount(values[e]) / owners.bincount()).index_select(0, owners);
  }
  return centred;
}

}  // namespace residua
