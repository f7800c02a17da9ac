#include "methods/gauss_newton_step.hpp"

#include "core/team.hpp"

namespace residua {
namespace {

Tensor damped(const Tensor& matrix, const Tensor& lambda, double rounding) {
  Tensor system = matrix.to(at::kDouble);
  system.diagonal().add_(lambda + rounding * system.diagonal().sum());
  return system;
}

}  // namespace

Tensor ExplicitLinearisation::columns(const Tensor& chosen) const {
  if (chosen.size(0) == jacobian_.size(1)) return jacobian_;
  return jacobian_.index_select(1, chosen.to(jacobian_.device()));
}

Tensor ExplicitLinearisation::gram() const {
  const auto [first, count] = current_team().share_of(jacobian_.size(1));
  const Tensor gram = lower_gram(jacobian_.narrow(1, first, count));
  current_team().sum_lower(gram);
  return gram;
}

std::optional<Tensor> ExplicitLinearisation::normal_matrix_if_smaller() const {
  if (jacobian_.size(1) >= jacobian_.size(0)) return std::nullopt;
  return lower_gram(jacobian_.t());
}

DampedSolver::DampedSolver(const Linearisation& rows, const Tensor& lambda, double rounding)
    : DampedSolver(rows, rows.normal_matrix_if_smaller(), lambda, rounding) {}

DampedSolver::DampedSolver(const Linearisation& rows, const std::optional<Tensor>& normal_matrix,
                           const Tensor& lambda, double rounding)
    : rows_(rows),
      is_in_weights_(normal_matrix.has_value()),
      factor_(damped(normal_matrix ? *normal_matrix : rows.gram(), lambda, rounding)) {}

Tensor DampedSolver::operator()(const Tensor& y) const {
  const at::ScalarType type = rows_.residual().scalar_type();
  // x = (C'C + lambda I)^-1 C'y = C'(C C' + lambda I)^-1 y
  if (!is_in_weights_) return rows_.apply_transposed(factor_.solve(y.to(at::kDouble)).to(type));
  return factor_.solve(rows_.apply_transposed(y.to(type)).to(at::kDouble)).to(type);
}

}  // namespace residua
