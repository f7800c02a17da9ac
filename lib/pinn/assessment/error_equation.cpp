#include "pinn/assessment/error_equation.hpp"

#include <array>
#include <cmath>

#include "equation/probe.hpp"

namespace residua {
namespace {

/// From the least that rounding in C'C allows.
constexpr std::array tried_dampings{1e-12, 1e-9, 1e-6, 1e-3};

/// The sum of the squares of each family's rows. Shapes: [m] -> [K].
Tensor squares_by_family(const Tensor& rows, const std::vector<int64_t>& counts) {
  std::vector<Tensor> sums = rows.nan_to_num(0, 0, 0).square().split_with_sizes(counts);
  for (Tensor& sum : sums) sum = sum.sum();
  return at::stack(sums);
}

Tensor is_no_observation(const Problem& problem) {
  std::vector<double> flags;
  flags.reserve(problem.families.size());
  for (const Family& family : problem.families) flags.push_back(family.role != Role::data);
  return at::tensor(flags);
}

}  // namespace

Tangent::Tangent(const std::vector<Expression>& in_outputs, const Parameters& parameters,
                 const TrainedWindow& window, const Tensor& points)
    : count_(std::ssize(in_outputs)) {
  const Readout readout(in_outputs, parameters);
  const Rows rows{.readout = &readout, .points = points, .root_weight = at::ones({1}, at::kDouble)};
  rows_ = support_of(window.network, {rows})->linearise(window.theta);
}

ErrorEquation::ErrorEquation(const Problem& part, ErrorBasis basis, Handover handover, int64_t rows,
                             const RandomStream& random)
    : basis_(std::move(basis)),
      fit_(part, basis_.window, std::move(handover), at::kCPU),
      fitted_(fit_.draw(rows, random.child("fitted"))),
      unseen_(fit_.draw_again(rows / 3, random.child("unseen"))),
      unseen_rows_(unseen_.support->linearise(basis_.window.theta)),
      to_outputs_(fit_.weighted_responses().reciprocal().nan_to_num(0, 0, 0)) {
  const Tensor& theta = basis_.window.theta;
  const auto linearised = basis_.columns.size(0) == theta.size(0)
                              ? fitted_.support->linearise_precisely(theta)
                              : fitted_.support->linearise(theta);
  b_ = linearised->residual().nan_to_num(0, 0, 0);
  c_ = linearised->columns(basis_.columns);
  const Tensor normal_matrix = lower_gram(c_.t());
  column_factors_ = normal_matrix.diagonal().rsqrt().nan_to_num(0, 0, 0);
  factor(normal_matrix.mul_(column_factors_).mul_(column_factors_.unsqueeze(1)));
}

void ErrorEquation::factor(const Tensor& normal_matrix) {
  const Tensor unseen_b = unseen_rows_->residual().nan_to_num(0, 0, 0);
  std::optional<Cholesky> best;
  double least = INFINITY;
  solution_ = at::zeros_like(basis_.window.theta);
  // More damping hides the errors that the residual feels least. So it rises only while the
  // solution makes the unseen rows worse, and counts only if it is clearly better.
  for (const double damping : tried_dampings) {
    Tensor damped = normal_matrix.clone();
    damped.diagonal().add_(damping);
    factor_.emplace(std::move(damped));
    const Tensor x = solve(b_);
    if (!x.isfinite().all().item<bool>()) continue;
    const auto left = (unseen_b - unseen_rows_->apply(x).nan_to_num(0, 0, 0)).norm().item<double>();
    if (left < 0.8 * least) {
      best = factor_;
      least = left;
      solution_ = x;
    }
    if (least <= unseen_b.norm().item<double>()) break;
  }
  if (best) factor_ = std::move(best);
}

Tensor ErrorEquation::over_parameters(const Tensor& x) const {
  return at::zeros_like(basis_.window.theta).index_copy_(0, basis_.columns, x);
}

Tensor ErrorEquation::apply(const Tensor& v) const {
  return matrix_times(c_, v.index_select(0, basis_.columns));
}

Tensor ErrorEquation::inverse_times(const Tensor& v) const {
  return over_parameters(column_factors_ *
                         factor_->solve(column_factors_ * v.index_select(0, basis_.columns)));
}

Tensor ErrorEquation::solve(const Tensor& y) const {
  return inverse_times(over_parameters(matrix_times(c_.t(), y)));
}

double ErrorEquation::in_outputs(const Tensor& rows, bool with_observations) const {
  const Tensor squares = squares_by_family(rows, unseen_.counts) * to_outputs_;
  return std::sqrt(
      (with_observations ? squares : squares * is_no_observation(problem())).sum().item<double>());
}

double ErrorEquation::explained_share() const {
  const auto size = [&](const Tensor& rows) {
    return squares_by_family(rows, unseen_.counts).dot(is_no_observation(problem())).item<double>();
  };
  return std::sqrt(share_of(size(unseen_rows_->apply(solution_)), size(unseen_rows_->residual())));
}

Handover ErrorEquation::corrected_state(const Problem& next) const {
  return [window = window(), x = solution_, trained = window().trained(next).problem](
             int64_t family, const Tensor& points) {
    const Tangent state({trained.families[family].residual}, trained.parameters, window, points);
    return (state.values() - state.change(x))[0];
  };
}

}  // namespace residua
