#include "solvers/tangent/presets/cell_ladders.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

/// The sum over the axes of a difference of this order, which is zero beside the walls.
Tensor differences_of(const Tensor& frame, int64_t order) {
  Tensor sum = at::zeros_like(frame);
  for (int64_t a = 0; a + 1 < frame.dim(); ++a) {
    if (frame.size(a) > order)
      sum.narrow(a, order / 2, frame.size(a) - order).add_(frame.diff(order, a));
  }
  return sum;
}

double size_of(const Tensor& field) { return field.norm().item<double>(); }

/// The frames that `advance` reaches, one from the other.
Tensor march(const Tensor& initial, int64_t intervals,
             const std::function<Tensor(int64_t, const Tensor&)>& advance) {
  std::vector<Tensor> frames = {initial};
  for (int64_t k = 0; k < intervals; ++k) frames.push_back(advance(k, frames.back()));
  return at::stack(frames);
}

}  // namespace

Ladder two_field_ladder(
    const std::function<std::shared_ptr<TwoFieldSystem>(const BoxGrid&)>& system_on,
    const BoxGrid& cells, const Timeline& time, const Tensor& initial, bool matches_grid) {
  const Tensor variation = initial - initial.flatten(0, 1).mean(0);
  const double roughness = size_of(differences_of(initial, 2)) / size_of(variation);
  const bool is_noise = roughness > 2;
  const bool is_rough = roughness > 0.5 || matches_grid;
  const auto system_at = [=](int level, bool is_five_point) {
    const std::shared_ptr<TwoFieldSystem> system = system_on(grid_at(cells, level));
    if (!is_five_point) system->raise_order();
    return system;
  };
  const auto frames = [=](const Tensor& start, Resolution at, int64_t intervals,
                          bool is_five_point) {
    const BoxGrid grid = grid_at(cells, at.level);
    const FrameMap map = runge_kutta_map(
        system_at(at.level, is_five_point),
        {.interval = time.duration / intervals, .count = 1 + (at.steps - 1) / intervals});
    const Tensor first = transfer(start, cells, grid, 0, is_noise ? by_cell_means : by_quintics);
    return std::pair(
        march(first, intervals, [&](int64_t k, const Tensor& w) { return map(k, w, {}).value; }),
        grid);
  };
  const auto last_frame = [=](const Tensor& start, Resolution at, bool is_five_point) {
    const auto [found, grid] = frames(start, at, 1, is_five_point);
    return transfer(found[-1], grid, cells, 0, by_quintics);
  };
  const double top = std::max(initial.select(-1, 0).abs().max().item<double>(), 1.0);
  const auto fewest_steps = [=](int level) {
    const double steps = time.duration * system_at(level, is_rough)->stiffness(top) / 2.6;
    return static_cast<int64_t>(std::min<double>(std::ceil(steps), most_steps));
  };
  const auto [coarsest, finest] = levels_of(cells, 8, 1 << 16);
  // Small changes of the problem are tried on the grid below the task grid, where they cost little.
  const Resolution cheap{.level = std::max(coarsest, -1),
                         .steps = fewest_steps(std::max(coarsest, -1))};
  const auto unchanged = std::make_shared<Tensor>();
  const auto change_by = [=](const Tensor& start, bool is_five_point) {
    if (!unchanged->defined()) *unchanged = last_frame(initial, cheap, false);
    return (last_frame(start, cheap, is_five_point) - *unchanged).nan_to_num(0, 0, 0);
  };
  const auto input_errors = [=](Resolution at, const Tensor& task,
                                double wanted) -> std::vector<Tensor> {
    // Where reaction and diffusion balance, the five-point Laplacian errs by a twelfth of this.
    std::vector<Tensor> errors;
    if (is_rough) errors.push_back(differences_of(task, 2) / 12);
    if (is_noise || at.level < 0) return errors;
    const BoxGrid coarse = grid_at(cells, -1);
    const Tensor long_waves =
        transfer(transfer(aliasing_of(initial, cells), cells, coarse, 0, by_cell_means), coarse,
                 cells, 0, by_cubics);
    if (size_of(long_waves) * std::sqrt(cells.lines[0].spacing() * cells.lines[1].spacing()) >
        wanted) {
      errors.push_back(change_by(initial + long_waves, false));
    }
    return errors;
  };
  // The data may be the five-point scheme's own, on the task grid.
  const auto alternatives = [=](Resolution at, const Tensor&) -> std::vector<Tensor> {
    if (is_rough || at.level < 0) return {};
    return {change_by(initial, true) * std::ldexp(1, 2 * cheap.level)};
  };
  return {
      .weights = cells.weights(2),
      .coarsest = std::max(coarsest, -1 - halvings_allowed(initial, cells)),
      .finest = is_rough ? 0 : finest,
      .space_order = 4,
      .time_order = 4,
      .most_steps = most_steps,
      .is_limited_by_inputs = is_rough,
      .iterates = false,
      .solve = [=](Resolution at, const Tensor&,
                   double) { return last_frame(initial, at, is_rough); },
      .fewest_steps = fewest_steps,
      .input_errors = input_errors,
      .alternatives = alternatives,
      .work = [=](int level) { return 1.0 * grid_at(cells, level).size() * fewest_steps(level); },
      .state =
          [=](Resolution at) {
            const auto [found, grid] = frames(initial, at, time.intervals(), is_rough);
            return transfer(found, grid, cells, 1, by_quintics);
          }};
}

Ladder gas_ladder(const GasFlow& flow, const Timeline& time, const Tensor& initial) {
  const BoxGrid cells = flow.cells;
  const bool has_jumps = differences_of(initial, 3).abs().max().item<double>() >
                         1.5 * differences_of(initial, 1).abs().max().item<double>();
  const auto frames = [=](int level, int64_t intervals) {
    GasFlow refined = flow;
    refined.cells = grid_at(cells, level);
    Tensor first =
        transfer(initial, cells, refined.cells, 0, has_jumps ? by_cell_means : by_cubics);
    if (!(refined.signal_rate(first) > 0))
      first = transfer(initial, cells, refined.cells, 0, by_cell_means);
    return march(first, intervals, [&](int64_t, const Tensor& w) {
      GasSteps steps{.interval = time.duration / intervals,
                     .usual_rate = refined.signal_rate(first),
                     .is_sharp = true};
      Tensor next = advance_gas(refined, steps, w);
      // Near a vacuum, only the more diffusive scheme keeps the pressure positive.
      steps.is_sharp = false;
      return next.isnan().any().item<bool>() ? advance_gas(refined, steps, w) : next;
    });
  };
  const auto on_cells = [=](const Tensor& found, int level) {
    const LineTransfer method = has_jumps && level < 0 ? by_cell_means : by_cubics;
    return transfer(found, grid_at(cells, level), cells, found.dim() - initial.dim(), method);
  };
  const auto last = std::make_shared<std::map<int, Tensor>>();  // By level, on that grid.
  const auto [coarsest, finest] = levels_of(cells, 8, cells.lines.size() == 1 ? 1 << 12 : 1 << 16);
  return {
      .weights = cells.weights(initial.size(-1)),
      .coarsest = std::max(coarsest, -1 - halvings_allowed(initial, cells)),
      .finest = std::min({finest, 4, finest_beside_shocks(cells)}),
      .space_order = 1.5,
      .iterates = false,
      .solve =
          [=](Resolution at, const Tensor&, double) {
            return on_cells((*last)[at.level] = frames(at.level, 1)[-1], at.level);
          },
      // A jump may lie anywhere between two centres, and all that comes of it moves with it.
      .input_errors =
          [=](Resolution, const Tensor& task, double) {
            return has_jumps ? std::vector{differences_of(task, 1) / 4} : std::vector<Tensor>();
          },
      .alternatives = [=](Resolution at, const Tensor& task) -> std::vector<Tensor> {
        if (at.level <= 0) return {};
        const Tensor conserved = flow.conserved(last->at(at.level));
        return {
            flow.primitive(transfer(conserved, grid_at(cells, at.level), cells, 0, by_cell_means)) -
            task};
      },
      .work =
          [=](int level) {
            return 4 * grid_at(cells, level).size() *
                   std::ldexp(time.duration * flow.signal_rate(initial), level);
          },
      .state =
          [=](Resolution at) { return on_cells(frames(at.level, time.intervals()), at.level); }};
}

std::unique_ptr<ProxySolver> climb_to_last_frame(std::vector<Ladder> ladders,
                                                 const ProxyOptions& options) {
  return climb(
      std::move(ladders), [](const Tensor& frames) { return frames.select(2, -1).to(at::kDouble); },
      options);
}

}  // namespace residua
