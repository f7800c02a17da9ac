#include "solvers/tangent/periodic/climb.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "equation/probe.hpp"

namespace residua {
namespace {

/// The method is of order four. Counting on less leaves a margin.
constexpr double assumed_order = 3.3;
constexpr double least_factor = 0.25;
/// float32 serves for errors above this share of the solution, and for so many steps.
constexpr double single_precision_share = 2e-5;
constexpr int64_t single_precision_steps = 1 << 14;

/// Whether float32 would blur the points of an axis.
bool is_far_from_origin(double start, double length) { return std::abs(start) > 30 * length; }

}  // namespace

RungChoice::RungChoice(const PeriodicModel& model, const Rungs& rungs, const DataSpectra& data,
                       int64_t index, int64_t most_unstable)
    : model_(model),
      rungs_(rungs),
      data_(data),
      index_(index),
      most_unstable_(most_unstable),
      // Without a grid, float32 saves nothing.
      needs_double_(rungs.grids() == 1 || !data.is_moderate(index) ||
                    is_far_from_origin(model.time().start, model.time().duration) ||
                    std::ranges::any_of(model.task().lines, [](const GridLine& line) {
                      return is_far_from_origin(line.min, line.length());
                    })) {
  if (rungs.grids() == 1) grid_error_ = 0;
}

std::optional<Rung> RungChoice::next(double wanted) const {
  Rung rung;
  if (unstable_) {
    if (rungs_.steps(unstable_->pace) >= most_unstable_) {
      // It may be float32 that overflows.
      if (unstable_->is_double) return std::nullopt;
      return Rung{unstable_->grid, unstable_->pace, true};
    }
    rung = {unstable_->grid, unstable_->pace + 2};
  } else {
    rung = solved_ ? after_solved(wanted) : first(wanted);
  }
  if (solved_ && !unstable_ && !rungs_.affords(rung)) {
    // One more grid may still be within the limit. More steps alone help only if they set the error.
    rung = {solved_->rung.grid + 1, solved_->rung.pace + 1};
    if (!rungs_.affords(rung) && (!estimate_ || estimate_->size() > 3 * solved_->peak_tail)) {
      --rung.grid;
    }
  }
  if (!rungs_.affords(rung)) return std::nullopt;
  const double size = solved_ ? solved_->spectrum.size : data_.initial_size(index_);
  if (estimate_ && solved_->rung.is_double && estimate_->size() < 10 * rounding(*solved_)) {
    return std::nullopt;
  }
  rung.is_double = needs_double_ || wanted < single_precision_share * size ||
                   rungs_.steps(rung.pace) > single_precision_steps;
  return rung;
}

Rung RungChoice::first(double wanted) const {
  int grid = data_.first_grid(index_);
  while (grid + 2 < rungs_.grids() && data_.missed(index_, grid + 1, 0) > wanted) ++grid;
  return {grid, rungs_.first_pace()};
}

int RungChoice::grids_needed(double wanted) const {
  const auto& [rung, spectrum, tail, peak_tail] = *solved_;
  double own = model_.form().stages().empty() ? 0 : spectrum.judged.tail();
  double decay = spectrum.judged.decay();
  int more = 0;
  while (more < 3 && rung.grid + more + 1 < rungs_.grids() &&
         own + data_.missed(index_, rung.grid + more, spectrum.size) > wanted) {
    ++more;
    // The next grid adds 1.2 times a third of this band, and its thirds are 1.4 times as wide.
    own *= std::pow(decay, 1.2);
    decay = std::pow(decay, 1.4);
  }
  return more;
}

Rung RungChoice::after_solved(double wanted) const {
  const auto& [rung, spectrum, tail, peak_tail] = *solved_;
  // Steps that are nearly unstable fill the shortest waves, as a coarse grid does.
  const bool is_flat = spectrum.judged.decay() > 0.7 && spectrum.judged.outer > wanted;
  if (is_flat && !tail_is_real_ && !model_.form().stages().empty()) {
    return {rung.grid, rung.pace + 2};
  }
  const int more = grids_needed(wanted);
  // Far from the goal, aim at the grid that will be compared with the last.
  if (more > 2) return {rung.grid + 2, rung.pace + (is_flat ? 1 : 2)};
  if (more > 0 || !estimate_) {
    return {std::min(rung.grid + 1, rungs_.grids() - 1), rung.pace + 1};
  }
  const double in_time = estimate_->factor * estimate_->change;
  const bool grid_will_do = grid_error_ && *grid_error_ <= wanted;
  const bool steps_matter_most = in_time > 8 * wanted && in_time > 5 * peak_tail;
  if (!grid_will_do && !steps_matter_most) return {rung.grid + 1, rung.pace + 1};
  return {rung.grid, rung.pace + (in_time > 4 * wanted ? 2 : 1)};
}

void RungChoice::record(const Rung& rung, const SolutionSpectrum& spectrum, double change) {
  if (!std::isfinite(spectrum.size)) {
    if (unstable_ && unstable_->pace == rung.pace) needs_double_ = true;
    unstable_ = rung;
    return;
  }
  if (unstable_ && rung.is_double) needs_double_ = true;
  unstable_.reset();
  // Without stages, no mode feeds another.
  const double coupled = model_.form().stages().empty() ? 0 : 1;
  const double missed = data_.missed(index_, rung.grid, spectrum.size);
  const Solved now{.rung = rung,
                   .spectrum = spectrum,
                   .tail = coupled * spectrum.judged.tail() + missed,
                   .peak_tail = coupled * std::max(spectrum.peak.tail(), spectrum.judged.tail()) +
                                missed};
  if (solved_) estimate_ = compare(*solved_, now, change);
  solved_ = now;
}

RungChoice::Estimate RungChoice::compare(const Solved& before, const Solved& now, double change) {
  const double more_steps = 1.0 * rungs_.steps(now.rung.pace) / rungs_.steps(before.rung.pace);
  double factor = std::max(1 / (std::pow(more_steps, assumed_order) - 1), least_factor);
  // Two solutions that have little in common say nothing of convergence.
  const double scale = rungs_.grids() > 1 ? now.spectrum.variation : now.spectrum.size;
  factor = std::max(factor, std::min(1.0, 3 * share_of(change, scale)));

  const bool is_same_grid = now.rung.grid == before.rung.grid;
  if (is_same_grid && estimate_ && change > 0.6 * estimate_->change) {
    factor = std::max(factor, 1.0);
    if (change < 1e-3 * now.spectrum.size) needs_double_ = true;
  }
  tail_is_real_ = is_same_grid && change < now.spectrum.judged.outer * 3;
  if (is_same_grid) {
    const double unresolved = std::max(grid_error_.value_or(factor * change), now.tail);
    return {factor, change, (grid_error_ ? unresolved : unresolved + now.peak_tail) + rounding(now)};
  }
  // The grid's part of the change shrinks as the tail does.
  const double shrinks =
      now.peak_tail > rounding(now) ? std::min(1.0, share_of(now.peak_tail, before.peak_tail)) : 0;
  if (before.peak_tail > change / 100) factor = std::max(factor, 1.5 * shrinks);
  grid_error_ = std::max(shrinks * change, now.tail);
  return {factor, change, now.tail + rounding(now)};
}

double RungChoice::rounding(const Solved& solved) const {
  const double unit = solved.rung.is_double ? std::numeric_limits<double>::epsilon()
                                            : std::numeric_limits<float>::epsilon();
  return unit * (4 + std::sqrt(rungs_.steps(solved.rung.pace))) * solved.spectrum.size;
}

bool RungChoice::has_reached(double wanted) const {
  // What is wanted is half of what would do.
  return !unstable_ && estimate_ && grid_error_ && estimate_->size() <= 2 * wanted;
}

}  // namespace residua
