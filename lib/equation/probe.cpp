#include "equation/probe.hpp"

#include <algorithm>
#include <cmath>

#include "equation/axes.hpp"
#include "equation/program.hpp"

namespace residua {

Tensor probe_points(const std::vector<Axis>& axes, const std::vector<Side>& sides, int64_t count) {
  constexpr std::array<double, max_axes> primes = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29};
  const Tensor index = at::arange(1, count + 1, at::kDouble);
  std::vector<Tensor> coordinates(axes.size());
  for (std::size_t a = 0; a < axes.size(); ++a) {
    coordinates[a] = position_along(axes[a], (index * std::sqrt(primes.at(a))).frac());
  }
  for (int64_t k = 0; k < std::ssize(sides); ++k) {
    const Axis& axis = axes[sides[k].axis];
    coordinates[sides[k].axis]
        .slice(0, k, count, std::ssize(sides))
        .fill_(sides[k].at_max ? axis.max : axis.min);
  }
  return at::stack(coordinates, 1);
}

Tensor arbitrary_fields(const Derivative& derivative, const Tensor& points) {
  double phase = derivative.field;
  const int64_t axes = std::clamp<int64_t>(points.size(1), max_grid_axes, max_axes);
  for (int64_t a = 0; a < axes; ++a) phase = 5 * phase + derivative.orders[a];
  return 1 + 0.5 * (at::arange(points.size(0), at::kDouble) + phase).sin();
}

Tensor values_at(const Expression& expression, const Parameters& parameters, const Tensor& points,
                 const FieldValues& fields) {
  try {
    const Program program({expression}, parameters);
    std::vector<Tensor> inputs;
    for (const Derivative& derivative : program.derivatives()) {
      inputs.push_back(fields ? fields(derivative, points)
                              : at::zeros({points.size(0)}, at::kDouble));
    }
    return program(points, inputs)[0];
  } catch (const std::domain_error&) {
    return at::full({points.size(0)}, NAN, at::kDouble);
  }
}

double root_mean_square(const Tensor& values) {
  return values.nan_to_num(0, 0, 0).square().mean().sqrt().item<double>();
}

double typical(const Tensor& values) {
  const auto most = values.nan_to_num(0, 0, 0).abs().quantile(0.9).item<double>();
  return most > 0 ? most : root_mean_square(values);
}

double raised(const std::vector<double>& wavenumbers, const MultiIndex& orders) {
  double product = 1;
  for (std::size_t axis = 0; axis < wavenumbers.size(); ++axis) {
    product *= std::pow(wavenumbers[axis], orders[axis]);
  }
  return product;
}

bool is_linear(const Expression& expression) {
  return std::ranges::all_of(expression.derivatives(), [&](const Derivative& derivative) {
    return expression.partial(derivative).derivatives().empty();
  });
}

double gap_between_ends(const Expression& expression, const Problem& problem, int axis,
                        const FieldValues& fields) {
  const auto on = [&](const std::vector<Side>& sides) {
    return values_at(expression, problem.parameters, probe_points(problem.axes, sides), fields);
  };
  return share_of(root_mean_square(on({{axis, true}}) - on({{axis, false}})),
                  root_mean_square(on({})));
}

}  // namespace residua
