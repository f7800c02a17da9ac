#include "solvers/tangent/periodic/climb.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "equation/probe.hpp"

namespace residua {
namespace {

/// The method is of order four. Counting on less leaves a margin.
constexpr double assumed_order = 3.3;
constexpr double least_factor = 0.2;
/// A solution that so many doublings of the steps have not settled cannot be predicted so far.
constexpr int most_stalls = 6;
/// A tail overstates the error that it stands for, and little of that lies along the models.
constexpr double tail_share = 0.6;
/// Beyond this work, the caller may judge that a better solve is not worth its cost.
constexpr double work_worth_asking = 2e6;
constexpr int64_t stiff_steps = 1 << 12;
/// float32 serves for errors above this share of the solution, and for so many steps.
constexpr double single_precision_share = 2e-5;
constexpr int64_t single_precision_steps = 1 << 14;

/// Whether float32 would blur the points of an axis.
bool is_far_from_origin(double start, double length) { return std::abs(start) > 30 * length; }

}  // namespace

RungChoice::RungChoice(const PeriodicModel& model, const Rungs& rungs, const DataSpectra& data,
                       int64_t index, Fallback fallback)
    : model_(model),
      rungs_(rungs),
      data_(data),
      index_(index),
      fallback_(fallback),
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
    rung = {unstable_->grid, unstable_->pace + (has_blown_up_ ? rungs_.octave() : 1)};
    const bool is_stiff = fallback_ == Fallback::at_hand && rungs_.steps(rung.pace) > stiff_steps;
    if (has_blown_up_ && (is_stiff || !rungs_.affords(rung))) {
      // It may be float32 that overflows.
      if (unstable_->is_double) return std::nullopt;
      return Rung{unstable_->grid, unstable_->pace, true, unstable_->damping};
    }
  } else if (!solved_) {
    rung = first(wanted);
  } else {
    const bool is_exact = estimate_ && estimate_->size() < 10 * rounding(*solved_);
    if (is_exact && solved_->rung.is_double && grid_error_) return std::nullopt;
    if (stalls_ >= most_stalls * rungs_.octave()) return std::nullopt;
    rung = after_solved(wanted);
    if (!rungs_.affords(rung)) rung = {solved_->rung.grid + 1, solved_->rung.pace + 1};
    // More steps alone help only if they set the error.
    if (!rungs_.affords(rung) && (!estimate_ || estimate_->size() > 3 * solved_->peak_tail)) {
      --rung.grid;
    }
  }
  if (!rungs_.affords(rung)) return std::nullopt;
  const double size = solved_ ? solved_->spectrum.size : data_.initial_size(index_);
  rung.is_double = needs_double_ || is_sensitive_ || stalls_ > 0 ||
                   wanted < single_precision_share * size ||
                   rungs_.steps(rung.pace) > single_precision_steps;
  if (damping_lead_) rung.damping = rung.grid + *damping_lead_;
  return rung;
}

Rung RungChoice::first(double wanted) const {
  int grid = data_.first_grid(index_);
  const auto missed = [&](int on) { return data_.missed(index_, on, data_.initial_size(index_)); };
  while (grid + 2 < rungs_.grids() && missed(grid + 1) > wanted) ++grid;
  return {grid, rungs_.first_pace()};
}

int RungChoice::grids_needed(double wanted) const {
  const auto& [rung, spectrum, tail, peak_tail] = *solved_;
  const double widening = std::pow(2, 1.0 / rungs_.octave());
  double own = model_.form().stages().empty() ? 0 : spectrum.judged.tail();
  double decay = spectrum.judged.decay();
  int more = 0;
  while (more < 3 && rung.grid + more + 1 < rungs_.grids() &&
         own + data_.missed(index_, rung.grid + more, spectrum.size) > wanted) {
    ++more;
    own *= std::pow(decay, 3 * (widening - 1));
    decay = std::pow(decay, widening);
  }
  return more;
}

Rung RungChoice::after_solved(double wanted) const {
  const auto& [rung, spectrum, tail, peak_tail] = *solved_;
  const int more = grids_needed(2 * wanted);
  // Far from the goal, aim at the grid that will be compared with the last.
  if (more > 2) return {rung.grid + rungs_.octave(), rung.pace + rungs_.octave()};
  if (more > 0 || !estimate_) return {std::min(rung.grid + 1, rungs_.grids() - 1), rung.pace + 1};

  const double in_time = estimate_->factor * estimate_->change;
  const bool grid_will_do = grid_error(wanted) <= 1.5 * wanted;
  const bool steps_matter_most = in_time > 8 * wanted && estimate_->is_from_steps;
  if (!grid_will_do && !steps_matter_most) return {rung.grid + 1, rung.pace + 1};
  return {rung.grid, rung.pace + (in_time > 4 * wanted ? rungs_.octave() : 1)};
}

void RungChoice::record(const Rung& rung, const SolutionSpectrum& spectrum, Change change) {
  has_blown_up_ = !std::isfinite(spectrum.size);
  if (has_blown_up_) {
    unstable_ = rung;
    return;
  }
  // Without stages, no mode feeds another.
  const double coupled = model_.form().stages().empty() ? 0 : 1;
  const double missed = data_.missed(index_, rung.grid, spectrum.size);
  const double own = coupled * spectrum.judged.tail();
  const Solved now{.rung = rung,
                   .spectrum = spectrum,
                   .tail = own + missed,
                   .peak_tail = std::max(coupled * spectrum.peak.tail(), own) + missed};
  // Steps that are barely unstable fill the shortest waves, which a finer grid should have emptied.
  if (solved_ && rung.grid > std::max(solved_->rung.grid, doubted_grid_) &&
      own > std::max({solved_->tail, change.whole / 3, 10 * rounding(now)})) {
    doubted_grid_ = rung.grid;
    unstable_ = rung;
    return;
  }
  if (unstable_ && unstable_->pace == rung.pace) needs_double_ = true;
  unstable_.reset();
  if (solved_) estimate_ = compare(*solved_, now, change);
  solved_ = now;
  if (!damping_lead_ && is_choked(now)) damping_lead_ = rung.pace - rung.grid;
}

bool RungChoice::is_choked(const Solved& solved) const {
  const SolutionSpectrum& spectrum = solved.spectrum;
  return fallback_ == Fallback::none && model_.form().needs_dealiasing() && estimate_ &&
         rungs_.work(solved.rung) > work_worth_asking / 5 &&
         rungs_.points(solved.rung.grid).front() >= 4 * model_.task_points().front() &&
         spectrum.peak.decay() > 0.8 && spectrum.peak.outer > 0.1 * spectrum.variation;
}

RungChoice::Estimate RungChoice::compare(const Solved& before, const Solved& now, Change change) {
  const double more_steps = 1.0 * rungs_.steps(now.rung.pace) / rungs_.steps(before.rung.pace);
  double factor = std::max(1 / (std::pow(more_steps, assumed_order) - 1), least_factor) *
                  share_of(change.shared, change.whole);
  // Two solutions that have little in common say nothing of convergence.
  const double scale =
      std::max(now.spectrum.variation, now.spectrum.size * (rungs_.grids() > 1 ? 1e-3 : 1));
  factor = std::max(factor, std::min(1.0, 3 * share_of(change.shared, scale)));

  const bool is_from_steps = change.whole > 10 * before.peak_tail;
  const bool is_unrelated = change.shared > 0.3 * scale;
  is_sensitive_ |= is_from_steps && is_unrelated;
  if (now.rung.grid == before.rung.grid) {
    if (estimate_ && change.whole > 0.6 * estimate_->change) {
      factor = std::max(factor, 1.0);
      ++stalls_;
    }
    // A sensitive solution may owe anything to a grid that has not been checked.
    const double unchecked = is_sensitive_ ? scale : now.peak_tail;
    const double unresolved = std::max(grid_error_.value_or(unchecked), now.tail);
    return {factor, change.whole, tail_share * unresolved + rounding(now), is_from_steps};
  }
  // The grid's part of the change shrinks as the tails do, at the end and on the way.
  const double shrinks = now.peak_tail < rounding(now)
                             ? 0
                             : std::min(1.0, std::sqrt(share_of(now.tail, before.tail) *
                                                       share_of(now.peak_tail, before.peak_tail)));
  if (before.peak_tail > change.whole / 100) factor = std::max(factor, shrinks / (1 - shrinks / 2));
  grid_error_ = std::max(shrinks * change.whole, now.tail);
  if (is_unrelated) grid_error_.reset();
  return {factor, change.whole, tail_share * now.tail + rounding(now), is_from_steps};
}

double RungChoice::rounding(const Solved& solved) const {
  const double unit = solved.rung.is_double ? std::numeric_limits<double>::epsilon()
                                            : std::numeric_limits<float>::epsilon();
  return unit * (4 + std::sqrt(rungs_.steps(solved.rung.pace))) * solved.spectrum.size;
}

double RungChoice::grid_error(double wanted) const {
  if (grid_error_) return *grid_error_;
  // A solution that has become uniform needs no grid.
  return solved_->spectrum.variation <= wanted ? solved_->spectrum.variation : INFINITY;
}

bool RungChoice::has_reached(double wanted) const {
  if (unstable_ || !estimate_ || !std::isfinite(grid_error(wanted))) return false;
  // What is wanted is half of what would do.
  return estimate_->size() <= 2 * wanted || rungs_.work(solved_->rung) > work_worth_asking;
}

}  // namespace residua
