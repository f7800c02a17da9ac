#include "pinn/assessment/assessment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/device.hpp"
#include "core/error.hpp"
#include "equation/conditions.hpp"
#include "equation/free_constants.hpp"
#include "equation/probe.hpp"
#include "equation/solvability.hpp"
#include "pinn/assessment/null_mode.hpp"
#include "pinn/assessment/observation_noise.hpp"
#include "pinn/assessment/score_samples.hpp"
#include "pinn/gauss_newton/first_guess.hpp"

namespace residua {
namespace {

constexpr int64_t rows_per_function = 3;

/// The Gram matrix and its factor, forming the columns, and the passes of all rows through a
/// network of so many parameters. Only a widened network has the fast kernels of narrow ones.
double solve_work(double functions, double parameters, bool is_widened) {
  const double rows = rows_per_function * functions;
  return functions * functions * (rows / 90e9 + functions / 100e9) +
         (is_widened ? 1e-8 : 6e-8) * functions * rows + 2e-9 * rows * parameters + 5e-3;
}

/// The size of the basis that so much work affords. Twice the network's own is enough.
int64_t affordable_functions(const PosedWindow& posed, double work, bool is_widened) {
  constexpr int64_t fewest = 150;
  constexpr int64_t most = 4000;
  constexpr double most_bytes = 1e9;
  const Network& network = posed.window.network;
  const int64_t parameters = network.layout().size();
  // A row keeps two jets of every signal, of some six channels.
  double row_bytes = 0;
  for (Signal signal = 0; signal <= network.nodes().size(); ++signal) {
    row_bytes += 2 * 6 * sizeof(double) * network.width(signal);
  }
  int64_t count = std::min<int64_t>(
      {is_widened ? most : most / 2, std::llround(most_bytes / row_bytes / rows_per_function),
       std::max<int64_t>(11 * parameters / 5, 300 * std::ssize(posed.part.axes))});
  const int64_t least = std::max(fewest, is_widened ? std::min(6 * parameters / 5, most) : 0);
  while (count > least && solve_work(count, parameters, is_widened) > work) {
    count = count * 19 / 20;
  }
  return std::max(count, least);
}

/// Samples of the scores by window, and the mean squares of their errors over all windows.
struct ScoreSums {
  std::vector<Tensor> values{};
  std::vector<Tensor> corrected{};
  std::vector<Tensor> weights{};
  Tensor squared_errors{};
  Tensor squared_noise{};

  /// The standard deviation of the scores, or of the corrected ones where that is larger.
  Tensor variations() const {
    const Tensor w = at::cat(weights);
    const auto deviation = [&](const std::vector<Tensor>& parts) {
      const Tensor all = at::cat(parts, 1);
      return (all - all.mv(w).unsqueeze(1)).square().mv(w).sqrt();
    };
    return deviation(values).maximum(deviation(corrected));
  }
};

/// Adds a window that has this share of the whole length, and whose error is along x.
void add_window(const Problem& problem, const ErrorEquation& equation, const Tensor& x,
                const ObservationNoise& noise, double share, const Tensor& points,
                ScoreSums& sums) {
  const TrainedWindow& window = equation.window();
  const std::vector<Expression> scores = score_expressions(problem);
  std::vector<Expression> in_outputs;
  in_outputs.reserve(scores.size());
  for (const Expression& score : scores) {
    in_outputs.push_back(window.in_outputs(score, problem));
  }
  const Tangent tangent(in_outputs, problem.parameters, window, points);
  const auto centred = [&](const Tensor& values) {
    return without_free_constants(problem, scores, values, points);
  };
  const Tensor error = centred(tangent.change(x));
  sums.values.push_back(centred(tangent.values()));
  sums.corrected.push_back(sums.values.back() - error);
  sums.weights.push_back(at::full({points.size(0)}, share / points.size(0), at::kDouble));
  // The rest of the residual has shorter waves than the basis, and so causes less error.
  const double explained = std::clamp(equation.explained_share(), 1e-2, 1.0);
  sums.squared_errors += share * error.square().mean(1) / explained;
  for (const Tensor& response : noise.responses) {
    sums.squared_noise +=
        share / noise.responses.size() * centred(tangent.change(response)).square().mean(1);
  }
}

/// How much each score would vary if the fields did so as much as the problem's data suggest.
/// Shape: [scores].
Tensor expected_variations(const Problem& problem, const Structure& structure) {
  OutputScales scales;
  try {
    scales = first_scales(problem, structure);
  } catch (const InputError&) {
    return at::zeros({std::ssize(problem.scores)}, at::kDouble);  // No constant field is near.
  }
  const Tensor points = probe_points(problem);
  const FieldValues varied = [&](const Derivative& d, const Tensor& at) {
    double size = scales.sizes.at(d.field);
    for (std::size_t a = 0; a < problem.axes.size(); ++a) {
      size /= std::pow(problem.axes[a].max - problem.axes[a].min, d.orders[a]);
    }
    return size * RandomStream(d.field).child(total_order(d.orders)).normal({at.size(0)}) +
           (total_order(d.orders) == 0 ? scales.offsets.at(d.field) : 0);
  };
  std::vector<Tensor> variations;
  variations.reserve(problem.scores.size());
  for (const Score& score : problem.scores) {
    variations.push_back(
        values_at(through_transforms(score.expression, problem), problem.parameters, points, varied)
            .nan_to_num(0, 0, 0)
            .std());
  }
  return at::stack(variations);
}

/// What a change of 1 in a window's outputs is of the fields over all windows, at most.
double output_share(const Problem& problem, const std::vector<PosedWindow>& windows,
                    const FittedWindow& window) {
  double share = 0;
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    const auto size_in = [&](const FittedWindow& one) {
      return one.scales.sizes.contains(field) ? one.scales.sizes.at(field) : 1;
    };
    double largest = 0;
    for (const PosedWindow& other : windows) largest = std::max(largest, size_in(other.window));
    share = std::max(share, size_in(window) / largest);
  }
  return share;
}

/// An initial-value problem can magnify a change as much as a null mode does, and has none.
bool may_have_null_mode(const Problem& problem) {
  return !problem.has_time() || problem.axes.front().periodic ||
         std::ranges::count(problem.families, Role::initial, &Family::role) == 0 ||
         !omissions(problem).empty();
}

}  // namespace

Assessment assess(const Problem& problem, const std::vector<PosedWindow>& windows,
                  const NetworkFamily* networks, double work, const RandomStream& random) {
  const FlushDenormals flush;
  const double length = windows.back().window.end - windows.front().window.start;
  const bool is_widened = networks && networks->can_grow();
  const auto need = [](const PosedWindow& posed) {
    return solve_work(posed.window.theta.size(0), 0, true);
  };
  const double all_needs =
      std::transform_reduce(windows.begin(), windows.end(), 0.0, std::plus(), need);
  const Tensor zeros = at::zeros({std::ssize(problem.scores)}, at::kDouble);
  ScoreSums sums{.squared_errors = zeros.clone(), .squared_noise = zeros.clone()};
  Assessment found;
  Handover handover;
  for (int64_t w = 0; w < std::ssize(windows); ++w) {
    const auto& [part, window] = windows[w];
    const RandomStream stream = random.child(w);
    const int64_t functions =
        affordable_functions(windows[w], work * need(windows[w]) / all_needs, is_widened);
    const int64_t rows = rows_per_function * functions;
    found.work += solve_work(functions, window.theta.size(0), is_widened);
    const ErrorEquation equation(part, error_basis(part, window, networks, functions, stream),
                                 handover, rows, stream);
    if (w + 1 < std::ssize(windows)) handover = equation.corrected_state(windows[w + 1].part);

    Tensor x = equation.solution();
    if (w == 0 && may_have_null_mode(problem)) {
      const WeakestMode mode = weakest_mode(problem, equation, stream.child("mode"));
      found.amplification = mode.amplification;
      found.has_null_mode = mode.is_null;
      if (mode.is_null) x = mode.rest_of_solution;
    }
    const ObservationNoise noise = observation_noise(equation, stream.child("noise"));
    if (w + 1 == std::ssize(windows)) found.parameters = parameter_errors(problem, equation, noise);
    add_window(
        problem, equation, x, noise, (window.end - window.start) / length,
        sample_points(problem, window.axes_of(problem), std::min<int64_t>(rows / 2, 4096), stream),
        sums);

    const double share = output_share(problem, windows, window);
    PersistentResidual persistent = persistent_residual(equation, found.amplification);
    persistent.size *= share;
    if (persistent.size > found.persistent.size) found.persistent = std::move(persistent);
    found.residual = std::max(
        found.residual, share * equation.in_outputs(equation.unseen_rows().residual(), false));
  }

  // A score that is constant, as a velocity across a channel, varies by its error alone. That is
  // then measured against the variation that it might have had.
  Tensor errors = sums.squared_errors.sqrt();
  found.scales = sums.variations();
  const Tensor is_lost = found.scales <= 20 * errors;
  if (const bool may_vanish = is_solved_by_zero(problem);
      may_vanish || is_lost.any().item<bool>()) {
    const Tensor expected = expected_variations(problem, *windows.front().window.structure);
    Tensor is_flat = is_lost & (found.scales < 1e-2 * expected);
    if (may_vanish) is_flat |= found.scales < 1e-6 * expected;
    found.scales = at::where(is_flat, expected, found.scales);
    if (is_flat.all().item<bool>()) {
      errors = errors.maximum(found.residual * expected);
      found.is_zero = (at::cat(sums.values, 1).abs().mean(1) < 1e-2 * expected).all().item<bool>();
    }
  }
  const auto worst = [&](const Tensor& sizes) {
    return (sizes / found.scales).nan_to_num(1, 1).masked_fill(sizes == 0, 0).max().item<double>();
  };
  found.training_error = std::min(std::max(worst(errors), found.persistent.size), 1.0);
  found.noise_error = worst(sums.squared_noise.sqrt());
  return found;
}

}  // namespace residua
