#include "pinn/assessment/parameter_errors.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>

#include "core/error.hpp"
#include "equation/interfaces.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// A parameter takes part in a direction if it has this share of its length.
constexpr double least_part = 0.03;

/// How the learned parameters p answer the rows b. Changes are relative: d log |p|.
struct ParameterResponse {
  Tensor values;       ///< Shape: [p].
  Tensor steps;        ///< V = (C'C + lambda I)^-1 (d log |p| / d theta)'. Shape: [P, p].
  Tensor inverse;      ///< Their block of that inverse. Shape: [p, p].
  Tensor by_noise;     ///< For one deviation of noise in each row. Shape: [m, p].
  Tensor by_residual;  ///< Along the error equation's solution. Shape: [p].

  /// Of direction' d log |p|. Shape: [p].
  double standard_error(const Tensor& direction) const {
    return std::hypot(by_noise.mv(direction).norm().item<double>(),
                      by_residual.dot(direction).item<double>());
  }
};

ParameterResponse parameter_response(const Problem& problem, const ErrorEquation& equation,
                                     const ObservationNoise& noise) {
  std::vector<Expression> learned;
  learned.reserve(problem.learned.size());
  for (const LearnedParameter& parameter : problem.learned) {
    learned.push_back(equation.window().in_outputs(Expression::parameter(parameter.name), problem));
  }
  const Tangent tangent(learned, problem.parameters, equation.window(),
                        probe_points(problem).narrow(0, 0, 1));
  const Tensor values = tangent.values().flatten();
  const Tensor units = at::where(values == 0, 1, values).reciprocal().diag();
  std::vector<Tensor> gradients;
  std::vector<Tensor> steps;
  std::vector<Tensor> rows;
  for (int64_t j = 0; j < values.size(0); ++j) {
    gradients.push_back(tangent.pulled_back(units[j]));
    steps.push_back(equation.inverse_times(gradients.back()));
    rows.push_back(noise.deviations * equation.apply(steps.back()));
  }
  return {.values = at::where(values == 0, 1, values),
          .steps = at::stack(steps, 1),
          .inverse = at::stack(gradients).mm(at::stack(steps, 1)),
          .by_noise = at::stack(rows, 1),
          .by_residual = at::stack(gradients).mv(equation.solution())};
}

/// Whether the parameters can move by their own size in a direction, and the fields follow, with no
/// more change in the residuals than noise or training's own error hides.
bool is_undetermined(const Problem& problem, const ErrorEquation& equation,
                     const ParameterResponse& response, const Tensor& direction) {
  // A parameter that is near zero is known if it is so on the scale of its guess.
  const auto largest = direction.abs().argmax().item<int64_t>();
  const double size = std::abs(response.values[largest].item<double>());
  const double guess = std::abs(problem.learned[largest].guess);
  const bool is_alone = (direction.abs() > least_part).sum().item<int64_t>() == 1;
  const double unit = is_alone ? size / std::max(size, guess == 0 ? 1 : guess) : 1;

  const Linearisation& unseen = equation.unseen_rows();
  const double amplification =
      unit * share_of(response.inverse.mv(direction).norm().item<double>(),
                      equation.in_outputs(unseen.apply(response.steps.mv(direction)), true));
  const double hidden = std::max(equation.in_outputs(unseen.residual(), false), 1e-7);
  return (amplification > 1e3 && amplification * hidden > 0.03) ||
         unit * response.by_noise.mv(direction).norm().item<double>() > 1;
}

/// Whether no residual changes if the parameters move by these amounts.
bool leaves_residuals(const Problem& problem, const std::vector<std::string>& names,
                      const std::vector<double>& shifts) {
  Parameters moved = problem.parameters;
  for (std::size_t j = 0; j < names.size(); ++j) moved[names[j]] += shifts[j];
  const FieldValues any = [](const Derivative& d, const Tensor& points) {
    return at::linspace(0.1, 0.9, points.size(0), at::kDouble) * (1 + d.field) +
           0.1 * total_order(d.orders);
  };
  return std::ranges::all_of(problem.families, [&](const Family& family) {
    const Tensor points = probe_points(family, problem);
    return std::ranges::all_of(with_flux_parts(family.residual), [&](const Expression& part) {
      const Tensor before = values_at(part, problem.parameters, points, any);
      return root_mean_square(values_at(part, moved, points, any) - before) <=
             1e-10 * root_mean_square(before);
    });
  });
}

/// The c for which the residuals name these parameters only as the sum of c_j p_j, if there are
/// such. `slopes` are about a multiple of them, and c_0 is 1.
std::optional<std::vector<double>> coefficients_of_sum(const Problem& problem,
                                                       const std::vector<std::string>& names,
                                                       const std::vector<double>& slopes,
                                                       double shift) {
  std::vector<double> coefficients{1};
  for (std::size_t j = 1; j < names.size(); ++j) {
    // The larger of the ratio and its inverse is taken to be a whole number or a half.
    const double ratio = slopes[j] / slopes[0];
    const double c = std::abs(ratio) >= 1 ? std::round(2 * ratio) / 2 : 2 / std::round(2 / ratio);
    if (!leaves_residuals(problem, {names[0], names[j]}, {shift, -shift / c})) return std::nullopt;
    coefficients.push_back(c);
  }
  return coefficients;
}

/// "k/(rho*c)", for the exponents 1, -1 and -1.
std::string written_product(const std::vector<std::string>& names,
                            const std::vector<double>& exponents) {
  std::vector<std::string> above;
  std::vector<std::string> below;
  for (std::size_t j = 0; j < names.size(); ++j) {
    const double power = std::abs(exponents[j]);
    (exponents[j] > 0 ? above : below)
        .push_back(power == 1 ? names[j] : std::format("{}^{:g}", names[j], power));
  }
  if (below.empty()) return join(above, "*");
  return join(above, "*") + "/" + (below.size() > 1 ? "(" + join(below, "*") + ")" : below[0]);
}

/// Whether a parameter multiplies an equation's highest derivative, in time if it has one.
bool is_in_leading_term(const Problem& problem, const std::string& name) {
  return std::ranges::any_of(problem.families, [&](const Family& family) {
    const std::vector<Derivative> named = family.residual.derivatives();
    if (family.role != Role::equation || named.empty()) return false;
    const Derivative leading = std::ranges::max(named, {}, [&](const Derivative& d) {
      return std::pair(problem.has_time() ? d.orders[0] : 0, total_order(d.orders));
    });
    return std::ranges::binary_search(family.residual.partial(leading).parameters(), name);
  });
}

/// The combination of the parameters `among` whose gradient in their logarithms is `direction`,
/// with its value: a sum of their multiples, or else a product of powers. Shapes: [any], [p].
std::string written_combination(const Problem& problem, const ParameterResponse& response,
                                const std::vector<std::string>& names, const Tensor& among,
                                const Tensor& direction) {
  const std::vector<double> values = read_back(response.values.index_select(0, among));
  const Tensor own = direction.index_select(0, among);
  const auto with_value = [&](const std::string& name, double value, double first_slope) {
    // The direction's length is the one at which d combination / d log |first| is that slope.
    const double error = response.standard_error(direction * (first_slope / own[0]));
    return std::format("{} = {:.4g} +- {:.2g}", name, value, error);
  };
  const std::vector<double> slopes = read_back(own / response.values.index_select(0, among));
  if (const auto coefficients = coefficients_of_sum(problem, names, slopes, 0.37 * values[0])) {
    std::string text = names[0];
    double sum = values[0];
    for (std::size_t j = 1; j < names.size(); ++j) {
      const double c = (*coefficients)[j];
      const std::string factor = std::abs(c) == 1 ? "" : std::format("{:g}*", std::abs(c));
      text += std::format(" {} {}{}", c > 0 ? '+' : '-', factor, names[j]);
      sum += c * values[j];
    }
    return with_value(text, sum, values[0]);
  }
  std::vector<double> exponents = read_back(own / own.abs().min() * own[0].sign());
  // Equations are divided by their leading coefficient.
  if (is_in_leading_term(problem, names[0]) && std::ranges::min(exponents) < 0) {
    for (double& exponent : exponents) exponent = -exponent;
  }
  double product = 1;
  bool are_round = true;
  for (std::size_t j = 0; j < names.size(); ++j) {
    const double halves = std::round(2 * exponents[j]) / 2;
    const bool is_round = std::abs(exponents[j] - halves) < 0.02;
    are_round = are_round && is_round;
    exponents[j] = is_round ? halves : std::round(100 * exponents[j]) / 100;
    product *= std::pow(values[j], exponents[j]);
  }
  return with_value(written_product(names, exponents), product, exponents[0] * product) +
         (are_round ? "" : ", near these values");
}

}  // namespace

ParameterErrors parameter_errors(const Problem& problem, const ErrorEquation& equation,
                                 const ObservationNoise& noise) {
  if (problem.learned.empty()) return {};
  const ParameterResponse response = parameter_response(problem, equation, noise);
  const Tensor covariance =
      response.by_noise.t().mm(response.by_noise) + response.by_residual.square().diag();
  const Tensor relative = covariance.diagonal().sqrt();
  const Tensor signed_errors = relative * response.values.sign();
  ParameterErrors errors{
      .standard_errors = relative * response.values.abs(),
      .correlations = (covariance / signed_errors.outer(signed_errors)).nan_to_num(0, 0, 0)};

  // The projector on the directions that are not determined. No residual feels a parameter whose
  // column is zero.
  Tensor open = (response.inverse.diagonal() == 0).to(at::kDouble).diag();
  const auto [sizes, directions] = at::linalg_eigh(response.inverse.nan_to_num(0, 0, 0));
  for (int64_t j = 0; j < sizes.size(0); ++j) {
    const Tensor direction = directions.select(1, j);
    if (is_undetermined(problem, equation, response, direction)) open += direction.outer(direction);
  }
  const Tensor is_open = open.diagonal() > least_part * least_part;
  const Tensor among = is_open.nonzero().flatten();
  for (int64_t j = 0; j < among.size(0); ++j) {
    errors.undetermined.push_back(problem.learned[among[j].item<int64_t>()].name);
  }
  errors.standard_errors.masked_fill_(is_open, INFINITY);
  errors.correlations =
      at::where(is_open.unsqueeze(1) & is_open,
                (open / open.diagonal().outer(open.diagonal()).sqrt()) *
                    response.values.sign().outer(response.values.sign()),
                errors.correlations.masked_fill(is_open.unsqueeze(1) | is_open, 0))
          .fill_diagonal_(1);
  if (among.size(0) > 1 && among.size(0) == std::llround(open.trace().item<double>()) + 1) {
    const Tensor known = at::eye(open.size(0), at::kDouble) - open;
    const Tensor column = known.diagonal().masked_fill(~is_open, 0).argmax();
    errors.combination =
        written_combination(problem, response, errors.undetermined, among, known[column]);
  }
  return errors;
}

}  // namespace residua
