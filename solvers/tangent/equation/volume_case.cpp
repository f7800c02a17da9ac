#include "solvers/tangent/equation/volume_case.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/interfaces.hpp"
#include "solvers/discretization/grid_map.hpp"
#include "solvers/discretization/sharp_transfer.hpp"
#include "solvers/discretization/volumes/volume_scheme.hpp"
#include "solvers/integrators/adaptive_steps.hpp"

namespace residua {
namespace {

/// Cells times steps.
constexpr double most_updates = 2e9;

/// w[i + reach] - w[i - reach] along a dimension, where the ends repeat or else stand still.
Tensor wide_difference(const Tensor& w, int64_t dim, int64_t reach, bool is_periodic) {
  const int64_t n = w.size(dim);
  const Tensor index = at::arange(-reach, n + reach, at::kLong);
  const Tensor padded =
      w.index_select(dim, is_periodic ? index.remainder(n) : index.clamp(0, n - 1));
  return padded.narrow(dim, 2 * reach, n) - padded.narrow(dim, 0, n);
}

/// The largest step over two cells in each field, and its range, at some times.
class SteepnessRecord {
 public:
  /// Shape: [fields, grid].
  void add(const Tensor& fields) {
    steps_.resize(fields.size(0));
    ranges_.resize(fields.size(0));
    const int64_t size = fields.numel() / fields.size(0);
    const int64_t row = fields.size(-1);
    for (std::size_t f = 0; f < steps_.size(); ++f) {
      const std::span w(fields.const_data_ptr<double>() + f * size, size);
      const auto [least, most] = std::ranges::minmax(w);
      ranges_[f] = std::max(ranges_[f], most - least);
      magnitude_ = std::max({magnitude_, -least, most});
      for (int64_t first = 0; first < size; first += row) {
        for (int64_t i = first; i < first + row; ++i) {
          if (i >= first + 2) steps_[f] = std::max(steps_[f], std::abs(w[i] - w[i - 2]));
          if (i >= 2 * row) steps_[f] = std::max(steps_[f], std::abs(w[i] - w[i - 2 * row]));
        }
      }
    }
  }

  double steepest() const {
    double share = 0;
    for (std::size_t f = 0; f < steps_.size(); ++f) {
      if (ranges_[f] > 1e-10 * magnitude_) share = std::max(share, steps_[f] / ranges_[f]);
    }
    return share;
  }

 private:
  std::vector<double> steps_;
  std::vector<double> ranges_;
  double magnitude_ = 0;
};

}  // namespace

VolumeCase::VolumeCase(FormedCase formed) : formed_(std::move(formed)) {
  const BoxGrid& task = formed_.measure().grid();
  const bool is_line = task.lines.size() == 1;
  std::tie(coarsest_, finest_) = levels_of(task, is_line ? 60 : 30, is_line ? 4200 : 70'000);
  finest_ = std::min(finest_, finest_beside_shocks(task));
  if (has_rough_inputs()) coarsest_ = std::max(coarsest_, -1);
  while (coarsest_ < finest_ && !formed_.geometry->scales.are_seen_by(cells_at(coarsest_)))
    ++coarsest_;
  if (coarsest_ <= 0) finest_ = std::max(finest_, coarsest_ + 1);
}

BoxGrid VolumeCase::cells_at(int level) const {
  BoxGrid cells = grid_at(formed_.measure().grid(), level);
  for (GridLine& line : cells.lines)
    line = {line.min, line.max, line.cells(), PointLayout::centres};
  return cells;
}

bool VolumeCase::has_rough_inputs() const {
  return std::ranges::any_of(formed_.known, [&](const Tensor& field) {
    return halvings_allowed(field, formed_.known_grid()) == 0;
  });
}

bool VolumeCase::has_rough_data() const {
  return has_rough_inputs() ||
         std::ranges::any_of(formed_.form->problem().families, [](const Family& family) {
           return !level_sets(family.residual).empty();
         });
}

VolumeCase::Solved VolumeCase::solve(int level, bool whole_state, double shift) const {
  const ProblemForm& form = *formed_.form;
  const TaskMeasure& measure = form.measure();
  const BoxGrid cells = cells_at(level);
  const auto known = [&](const Derivative& d, const BoxGrid& centres) {
    const Tensor& field = formed_.known[d.field - form.unknowns()];
    if (total_order(d.orders) == 0)
      return transfer_sharply(field, formed_.known_grid(), centres, shift);
    return GridMap::interpolating(formed_.known_grid(), centres, 4,
                                  std::span(d.orders).subspan(1))(field);
  };
  VolumeScheme scheme(*form.law(), formed_.parameters, cells, known);

  const Axis& time = form.problem().axes[0];
  const StepControl limits{.stretches = formed_.geometry->in_time};
  const int64_t across = std::ranges::max(cells.shape());
  // Where the waves are slow, the sources still need steps that shrink with the cells.
  const double longest = 4 * (time.max - time.min) / static_cast<double>(across);
  SteepnessRecord steepness;
  std::vector<Tensor> frames;
  int64_t steps = 0;
  for (const double t : measure.times(time, whole_state)) {
    while (scheme.time() < t - 1e-13 * (time.max - time.min)) {
      if (steps % (1 + across / 16) == 0) steepness.add(scheme.fields());
      const auto [target, within] = limits.limits_from(scheme.time(), t);
      const bool is_finite = scheme.step(std::min({target - scheme.time(), within, longest}));
      ++steps;
      if (is_finite &&
          static_cast<double>(steps) * std::max<double>(cells.size(), 1e3) < most_updates)
        continue;
      throw SolveFailure(
          {.solver = "the direct solve",
           .reason = std::format(
               "{} at t = {:.6g}, on {}",
               is_finite ? "the steps ran out" : "the solution blew up or became undefined",
               scheme.time(), cells.description()),
           .step = steps,
           .residual = NAN,
           .remedy = "check the equations' signs, and the units of the inputs"});
    }
    frames.push_back(scheme.fields());
  }
  steepness.add(frames.back());

  // Shape: [grid, times, fields].
  const Tensor w = at::stack(frames).movedim({0, 1}, {-2, -1});
  const Tensor jumps = at::zeros_like(w);
  BoxGrid centres = cells;
  for (int64_t a = 0; GridLine& line : centres.lines) {
    const bool is_periodic = measure.grid().lines[a].is_periodic();
    // Where the fields are smooth, the first is a third of the second.
    const Tensor near = wide_difference(w, a, 1, is_periodic).abs_();
    const Tensor far = wide_difference(w, a++, 3, is_periodic).abs_();
    jumps.add_(near * (near > 0.6 * far), 0.25);
    const double half = line.spacing() / 2;
    if (is_periodic) line = {line.min + half, line.max + half, line.points, PointLayout::periodic};
  }
  const GridMap to_nodes = GridMap::interpolating(centres, measure.grid(), 2);
  const Tensor values = to_nodes(w).movedim(-2, 0);
  const Tensor beside_jumps = to_nodes(jumps).movedim(-2, 0);
  if (frames.size() > 1) {
    values[0].copy_(formed_.first_frame());
    beside_jumps[0].zero_();
  }
  return {measure.assemble(values, whole_state), measure.assemble(beside_jumps, whole_state),
          steepness.steepest()};
}

const VolumeCase::Solved& VolumeCase::solved(int level) {
  if (!solved_.contains(level)) solved_[level] = solve(level);
  return solved_.at(level);
}

double VolumeCase::lasting_steepness() {
  const int last = std::clamp(formed_.measure().grid().lines.size() == 1 ? 1 : 0, coarsest_ + 1,
                              std::max(finest_, coarsest_ + 1));
  double share = 1;
  try {
    for (int level = coarsest_ + 1; level <= last && share > smooth_share; ++level) {
      const double coarse = solved(level - 1).steepest;
      share = coarse > 0 ? solved(level).steepest / coarse : 0.5;
    }
  } catch (const SolveFailure&) {
    return 1;
  }
  return share;
}

std::vector<Tensor> VolumeCase::alternatives(int level) {
  // A jump between two nodes may lie anywhere between them.
  level = std::min(level, std::max(formed_.measure().grid().lines.size() == 1 ? 2 : 1, coarsest_));
  const auto [entry, is_new] = alternatives_.try_emplace(level);
  if (!is_new || !has_rough_inputs()) return entry->second;
  for (const double shift : {-0.499, 0.499}) {
    // Each jump moves by itself, so the changes of the two signs need not cancel.
    // A node that a jump just reaches takes only half of it.
    const Tensor change = 2 * (solve(level, false, shift).values - solved(level).values);
    entry->second.insert(entry->second.end(), {change.clamp_min(0), change.clamp_max(0)});
  }
  return entry->second;
}

Ladder VolumeCase::ladder(const std::shared_ptr<VolumeCase>& solver) {
  const auto solve = [solver](Resolution at, const Tensor& /*start*/, double /*tolerance*/) {
    solver->formed_.require_seen_by(solver->cells_at(at.level));
    return solver->solved(at.level).values;
  };
  return {
      .weights = solver->formed_.measure().weights(),
      .coarsest = solver->coarsest_,
      .finest = solver->finest_,
      .space_order = 1.9,
      .iterates = false,
      .solve = solve,
      .hidden_errors =
          [solver](Resolution at) { return std::vector{solver->solved(at.level).beside_jumps}; },
      .alternatives = [solver](Resolution at,
                               const Tensor& /*task*/) { return solver->alternatives(at.level); },
      .work =
          [solver](int level) {
            const BoxGrid cells = solver->cells_at(level);
            return static_cast<double>(cells.size() * cells.lines[0].points) / 2;
          },
      .state = [solver](Resolution at) { return solver->solve(at.level, true).values; }};
}

}  // namespace residua
