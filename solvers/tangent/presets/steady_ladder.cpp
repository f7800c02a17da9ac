#include "solvers/tangent/presets/steady_ladder.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/discretization/elliptic/refinement.hpp"
#include "solvers/reference/elliptic_reference.hpp"

namespace residua {
namespace {

/// Whether the medium changes by a fifth or more from one entry to the next, and hardly at all from
/// the entries on either side of them.
bool has_jumps(const Tensor& log_diffusion) {
  return std::ranges::any_of(std::array{0, 1}, [&](int axis) {
    if (log_diffusion.size(axis) < 4) return false;
    const Tensor steps = log_diffusion.diff(1, axis).abs_();
    if (steps.max().item<double>() < 0.2) return false;
    const Tensor middle = steps.slice(axis, 1, -1);
    const Tensor beside = steps.slice(axis, 0, -2) + steps.slice(axis, 2);
    return (middle > (3 * beside).clamp_min_(0.2)).any().item<bool>();
  });
}

Tensor by_nearest(const Tensor& values, const GridLine& from, const GridLine& to) {
  return Interpolation(from, to.coordinates(), 0, 1)(values);
}

class SteadyCase {
 public:
  explicit SteadyCase(SteadyEquation equation)
      : equation_(std::move(equation)),
        log_diffusion_(equation_.diffusion.log()),
        weights_(equation_.grid.weights()),
        has_jumps_(has_jumps(log_diffusion_)) {}

  const Tensor& weights() const { return weights_; }
  bool is_rough() const { return has_jumps_; }

  int halvings() const {
    return std::min(halvings_allowed(log_diffusion_, grid()),
                    halvings_allowed(equation_.forcing, grid()));
  }

  Tensor solve(Resolution at, const Tensor& start, double tolerance) const {
    return solve(at.level > 0 ? refine_equation(equation_, 1 << at.level) : coarsened(at.level),
                 start, tolerance);
  }

  std::vector<Tensor> input_errors(Resolution at, const Tensor& task, double wanted) {
    if (has_jumps_ && !of_jumps_.defined()) of_jumps_ = error_of_jumps(task);
    if (!of_aliasing_.defined() && at.level >= 0) of_aliasing_ = error_of_aliasing(task, wanted);
    std::vector errors = {of_jumps_, of_aliasing_};
    std::erase_if(errors, [](const Tensor& error) { return !error.defined(); });
    return errors;
  }

 private:
  const BoxGrid& grid() const { return equation_.grid; }
  double norm(const Tensor& field) const {
    return (field.square() * weights_).sum().sqrt().item<double>();
  }

  SteadyEquation coarsened(int level) const {
    return level == 0
               ? equation_
               : carried_to(equation_, grid_at(grid(), level), has_jumps_ ? by_nearest : by_cubics);
  }

  Tensor solve(const SteadyEquation& equation, const Tensor& start, double tolerance) const {
    const double size = norm(start);
    const Tensor guess =
        equation.gamma > 0 ? transfer(start, grid(), equation.grid, 0, by_cubics) : Tensor();
    // A start that is far too large would make the tolerance far too tight, and the reverse loose.
    const double share = std::min(tolerance / size, 1e-3);
    Tensor u = approach_steady(equation, guess, share > 0 ? share : 1e-3);
    u = transfer(u, equation.grid, grid(), 0, by_cubics);
    return share * norm(u) > 4 * tolerance ? solve(equation, u, tolerance) : u;
  }

  /// Most of the change under the other face average, since either may suit the data better. It
  /// is of first order, so a coarse grid shows it.
  Tensor error_of_jumps(const Tensor& task) const {
    const int level = levels_of(grid(), 48, 0).first;
    SteadyEquation equation = coarsened(level);
    const double tolerance = 1e-3 * norm(task);
    const Tensor own = level == 0 ? task : solve(equation, task, tolerance);
    const bool is_harmonic = equation.average == FaceAverage::harmonic;
    equation.average = is_harmonic ? FaceAverage::arithmetic : FaceAverage::harmonic;
    return (solve(equation, task, tolerance) - own) * std::ldexp(0.7, level);
  }

  /// Undefined where it cannot matter beside what is wanted.
  Tensor error_of_aliasing(const Tensor& task, double wanted) const {
    const Tensor in_medium =
        has_jumps_ ? at::zeros_like(task) : aliasing_of(log_diffusion_, grid());
    const Tensor in_forcing = aliasing_of(equation_.forcing, grid());
    // Only the long waves of either move the solution.
    const auto size = [&](const Tensor& field) {
      return at::avg_pool2d(field.unsqueeze(0), 2).square().mean().sqrt().item<double>();
    };
    const double forcing = equation_.forcing.square().mean().sqrt().item<double>();
    const double change =
        (size(in_medium) + (forcing > 0 ? size(in_forcing) / forcing : 0)) * norm(task);
    if (change <= wanted) return {};
    SteadyEquation moved = equation_;
    moved.diffusion = (log_diffusion_ + in_medium).exp();
    moved.forcing = equation_.forcing + in_forcing;
    return solve(moved, task, change / 100) - solve(equation_, task, change / 100);
  }

  SteadyEquation equation_;
  Tensor log_diffusion_;
  Tensor weights_;
  bool has_jumps_;
  Tensor of_jumps_;
  Tensor of_aliasing_;
};

}  // namespace

Ladder steady_ladder(const SteadyEquation& equation) {
  const auto posed = std::make_shared<SteadyCase>(equation);
  const auto [coarsest, finest] = levels_of(equation.grid, 12, 300'000);
  const bool is_rough = posed->is_rough();
  return {.weights = posed->weights(),
          .coarsest = is_rough ? 0 : std::max(coarsest, -1 - posed->halvings()),
          .finest = is_rough ? 0 : finest,
          .space_order = 2,
          .may_be_exact = true,
          .is_limited_by_inputs = is_rough,
          .solve = [=](Resolution at, const Tensor& start,
                       double tolerance) { return posed->solve(at, start, tolerance); },
          .input_errors = std::bind_front(&SteadyCase::input_errors, posed),
          .work = [size = equation.grid.size()](
                      int level) { return std::ldexp(10.0 * size, 2 * level); }};
}

}  // namespace residua
