#include "equation/level_function.hpp"

namespace residua {
namespace {

std::vector<Expression> gradient_of(const Expression& function, std::size_t axes) {
  std::vector<Expression> slopes(axes);
  for (std::size_t a = 0; a < axes; ++a) slopes[a] = function.along(static_cast<int>(a));
  return slopes;
}

Tensor by_axis(const std::vector<Axis>& axes, double Axis::* end) {
  std::vector<double> ends;
  ends.reserve(axes.size());
  for (const Axis& axis : axes) ends.push_back(axis.*end);
  return at::tensor(ends);
}

}  // namespace

LevelFunction::LevelFunction(const Expression& function, std::size_t axes)
    : value_({function}, {}), slopes_(gradient_of(function, axes), {}) {}

Tensor LevelFunction::normals(const Tensor& points, const Tensor& lengths) const {
  const Tensor slopes = at::stack(slopes_(points, {}), 1) * lengths;
  return slopes * lengths * slopes.square().sum(1, true).rsqrt();
}

Tensor LevelFunction::step_to(const Tensor& points, const Tensor& target,
                              const Tensor& lengths) const {
  const Tensor slopes = at::stack(slopes_(points, {}), 1) * lengths;
  return slopes * lengths * ((target - values(points)) / slopes.square().sum(1)).unsqueeze(1);
}

Tensor LevelFunction::project(Tensor& points, const Tensor& lengths) const {
  constexpr int most_steps = 10;
  const Tensor zero = at::zeros({}, at::kDouble);
  Tensor has_arrived;
  for (int k = 0; k < most_steps; ++k) {
    const Tensor step = step_to(points, zero, lengths);
    points = points + step;
    has_arrived = (step.abs() <= 1e-8 * lengths).all(1);
    if (has_arrived.all().item<bool>()) break;
  }
  return has_arrived;
}

Tensor lengths_of(const std::vector<Axis>& axes) {
  return by_axis(axes, &Axis::max) - by_axis(axes, &Axis::min);
}

Tensor are_within(const Tensor& points, const std::vector<Axis>& axes) {
  return ((points >= by_axis(axes, &Axis::min)) & (points <= by_axis(axes, &Axis::max))).all(1);
}

Expression with_values(const Expression& expression, const Parameters& parameters) {
  return expression.substituted({}, {parameters.begin(), parameters.end()});
}

}  // namespace residua
