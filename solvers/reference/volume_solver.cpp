#include "solvers/reference/volume_solver.hpp"

#include <numbers>

#include "solvers/discretization/transfer.hpp"
#include "solvers/discretization/volumes/volume_scheme.hpp"

namespace residua {

VolumeSolver::VolumeSolver(const Problem& problem) : law_(problem), outputs_(problem) {
  for (const Derivative& derivative : outputs_.derivatives()) {
    if (total_order(derivative.orders) > 0)
      throw NotCovered("[score] needs a derivative, which a shock lacks");
  }
}

ReferenceSettings VolumeSolver::default_settings() const {
  if (law_.axes.size() == 1) return {.size = 1024, .refinements = 3, .tolerance = 5e-2};
  return {.size = 128, .refinements = 2, .tolerance = 1e-1};
}

BoxGrid VolumeSolver::grid_with(int64_t cells) const {
  BoxGrid grid;
  for (const Axis& axis : space_axes(outputs_.problem())) {
    grid.lines.push_back({axis.min, axis.max, cells, PointLayout::centres});
  }
  return grid;
}

SampledSolution VolumeSolver::solve_once(int64_t cells, const StepControl& control,
                                         const Progress& progress, double& steepest) const {
  const Problem& problem = outputs_.problem();
  const BoxGrid grid = grid_with(cells);
  const std::vector<Tensor> places = grid_coordinates(problem);
  const std::vector<double> times = read_back(places[0]);
  const StepControl fitted = outputs_.fitted(control);
  const double span = times.back() - times.front();
  std::vector<Interpolation> along;
  along.reserve(grid.lines.size());
  for (const GridLine& line : grid.lines) along.emplace_back(line, places[along.size() + 1], 0, 2);

  VolumeScheme scheme(law_, problem.parameters, grid);
  int64_t steps = 0;
  std::vector<Tensor> frames;
  Tensor largest_steps = at::zeros({std::ssize(problem.fields)}, at::kDouble);
  for (const double t : times) {
    while (scheme.time() < t - 1e-13 * span) {
      const auto [target, longest] = fitted.limits_from(scheme.time(), t);
      // Where the waves are slow, the sources still need steps that shrink with the cells.
      const bool is_finite = scheme.step(std::min({target - scheme.time(), longest, span / cells}));
      if (!is_finite || ++steps >= control.max_steps) {
        throw SolveFailure(
            {.solver = control.label.solver,
             .reason = std::format(
                 "{} at t = {:.6g}, on {}",
                 is_finite ? "the steps ran out" : "the solution blew up or became undefined",
                 scheme.time(), control.label.resolution),
             .step = steps,
             .residual = NAN,
             .remedy =
                 is_finite
                     ? "raise `reference.max_steps`"
                     : "check the equations' signs, and that no depth or density reaches zero"});
      }
      progress((scheme.time() - times.front()) / span, "");
    }
    const Tensor fields = scheme.fields();
    Tensor frame = fields;
    for (int64_t dim = 1; const Interpolation& map : along) {
      largest_steps = at::maximum(largest_steps, fields.diff(1, dim).abs().flatten(1).amax(1));
      frame = map(frame, dim++);
    }
    frames.push_back(frame);
  }

  const Tensor fields = at::stack(frames, 1);
  const Tensor ranges = fields.flatten(1).amax(1) - fields.flatten(1).amin(1);
  steepest = (largest_steps / ranges).nan_to_num(0, 0, 0).max().item<double>();
  std::vector<Tensor> values;
  for (const Derivative& d : outputs_.derivatives()) {
    values.push_back(fields[d.field]);
    values.back()[0].view(-1).copy_(*outputs_.initial_slice(d));
  }
  return outputs_.from(std::move(values));
}

bool VolumeSolver::has_jumps(const ReferenceSettings& settings, const Progress& progress) const {
  const Stopwatch clock;
  const auto report = [&](double /*done*/, std::string_view /*remark*/) {
    progress(0, "");
    if (clock.seconds() < settings.seconds) return;
    throw SolveFailure(
        {.solver = "the search for shocks", .reason = "its time is up", .residual = NAN});
  };
  std::array<double, 2> steepest{};
  for (const int k : {0, 1}) {
    const int64_t cells = settings.size / (4 >> k);
    const StepControl control{.max_steps = settings.max_steps,
                              .label = {.resolution = std::format("{} cells", cells)}};
    solve_once(cells, control, report, steepest[k]);
  }
  // As a wave breaks the ratio passes 2^(-1/3), and beyond that it tends to 1.
  return steepest[1] > 0.85 * steepest[0];
}

ConvergedSolution VolumeSolver::solve(const ReferenceSettings& settings,
                                      const Progress& progress) const {
  const auto level = [&](const LevelRequest& request,
                         const Progress& report) -> std::optional<SolvedLevel> {
    if (!outputs_.scales().are_seen_by(grid_with(request.size))) return std::nullopt;
    double steepest = 0;
    return SolvedLevel{solve_once(request.size, request.control, report, steepest)};
  };
  return refine(
      {.prefix = "shock_", .error_per_gap = 1 / (std::numbers::sqrt2 - 1), .solve = level},
      settings, progress);
}

}  // namespace residua
