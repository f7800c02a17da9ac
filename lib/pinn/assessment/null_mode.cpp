#include "pinn/assessment/null_mode.hpp"

#include "equation/conditions.hpp"
#include "equation/free_constants.hpp"
#include "equation/probe.hpp"
#include "pinn/assessment/persistent_residual.hpp"
#include "pinn/assessment/score_samples.hpp"

namespace residua {

WeakestMode weakest_mode(const Problem& problem, const ErrorEquation& equation,
                         RandomStream random) {
  constexpr int iterations = 2;
  const TrainedWindow& window = equation.window();
  const std::vector<Expression> outputs = field_expressions(problem);
  const Tensor points = sample_points(problem, window.axes_of(problem), 512, random);
  std::vector<Expression> in_regions;
  for (int field = 0; field < std::ssize(outputs); ++field) {
    std::vector<Expression> copies(window.regions());
    for (int r = 0; r < window.regions(); ++r) {
      copies[r] = Expression::of({r * static_cast<int>(outputs.size()) + field});
    }
    in_regions.push_back(window.structure->regions.map.piecewise(copies));
  }
  const Tangent tangent(in_regions, problem.parameters, window, points);
  const auto change = [&](const Tensor& v) {
    return without_free_constants(problem, outputs, tangent.change(v), points);
  };

  // With E the change of the outputs: v <- (C'C + lambda I)^-1 E'E v
  Tensor v;
  Tensor mode = without_free_constants(
      problem, outputs, random.normal({std::ssize(outputs), points.size(0)}), points);
  for (int k = 0; k < iterations; ++k) {
    v = equation.inverse_times(tangent.pulled_back(mode / mode.norm()));
    mode = change(v);
  }
  const Tensor along = (change(equation.solution()) * mode).sum() / mode.square().sum();
  const Tensor rows = equation.unseen_rows().apply(v);
  const double amplification = share_of(root_mean_square(mode), equation.in_outputs(rows, true));
  // A weak mode has a small, smooth residual. That of a null mode is only the basis's own error,
  // which is rough, or else rounding.
  const bool lacks_conditions =
      problem.families.back().role != Role::data && !omissions(problem).empty();
  const bool is_null = amplification > 1e9 || (amplification > (lacks_conditions ? 1e2 : 1e4) &&
                                               smooth_share(equation, rows) < 0.3);
  return {.amplification = amplification,
          .is_null = is_null,
          .rest_of_solution = equation.solution() - along.nan_to_num(0, 0, 0) * v};
}

}  // namespace residua
