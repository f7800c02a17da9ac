#include "pinn/gauss_newton/march.hpp"

#include <algorithm>

#include "equation/probe.hpp"
#include "pinn/gauss_newton/first_guess.hpp"
#include "pinn/gauss_newton/instability.hpp"
#include "pinn/gauss_newton/starting_networks.hpp"

namespace residua {
namespace {

/// A looser fit can be of a false solution, as where a reaction fails to ignite.
constexpr double march_tolerance = 7e-4;
/// Above this residual a window has missed the solution altogether.
constexpr double gross_residual = 0.05;
/// The first window's share of all time, and the least that any may have.
constexpr double first_length = 1.0 / 32;
constexpr double least_length = 1e-11;
constexpr std::size_t most_windows = 500;
constexpr int64_t most_failures = 10;
constexpr double most_e_foldings = 3.5;
/// A longer window that needs more steps than this is too long.
constexpr double lengthening_steps = 40;
/// Shares of the budget: that from which a march is hurried, and that by which it is over.
constexpr double hurried_from = 0.6;
constexpr double marched_by = 0.9;
/// Beyond its interval a network is far from any fit, where a smaller damping finds no step.
constexpr double least_damping = 1e-6;
/// Another run's window is given up if its residual stays above this.
constexpr double followed_tolerance = 1e-2;
/// The steps that such a network counts as having had, which size the passes that follow.
constexpr double inherited_steps = 60;

/// Whether to follow fields down as they decay, since they may grow back from next to nothing. That
/// takes many windows, which are cheap in time alone. With space it is done only for a rate that
/// changes with time.
bool may_regrow(const Problem& problem) {
  return problem.axes.size() == 1 ||
         std::ranges::any_of(problem.families, [&](const Family& family) {
           return family.role == Role::equation &&
                  std::ranges::any_of(family.residual.derivatives(), [&](const Derivative& d) {
                    if (total_order(d.orders) > 0) return false;
                    const Expression rate = family.residual.partial(d);
                    return rate.names_coordinates() &&
                           root_mean_square(values_at(rate.along(0), problem.parameters,
                                                      probe_points(problem.axes))) > 0;
                  });
         });
}

/// The fields of an ordinary system that start at zero rise as powers of time, and do not matter
/// until they near the sizes that they will have. Nor does a field in space that waits for a pulse.
std::map<int, double> least_sizes_of(const Problem& problem, const Structure& structure) {
  auto [sizes, offsets] = first_scales(problem, structure);
  std::erase_if(sizes, [&](const auto& entry) {
    return (offsets.at(entry.first) != 0 && problem.axes.size() == 1) ||
           problem.transforms.contains(entry.first);
  });
  for (auto& [field, size] : sizes) size *= 1e-2;
  return sizes;
}

/// Each field's largest magnitude within a window, or on some of its sides. Shape: [fields].
Tensor magnitudes(const Problem& problem, const TrainedWindow& window,
                  const std::vector<Side>& sides) {
  const Tensor points = Place(problem, sides).within(window.axes_of(problem)).probes();
  return window.values(field_expressions(problem), problem, points).abs().amax(1);
}

double length_of(const TrainedWindow& window) { return window.end - window.start; }

}  // namespace

March::March(Solution& solution)
    : solution_(solution),
      is_initial_value_problem_(is_initial_value_problem(solution.problem)),
      may_regrow_(is_initial_value_problem_ && may_regrow(solution.problem)),
      tolerance_(march_tolerance) {
  const Structure& structure = solution.networks.structure();
  const bool awaits_pulses = !structure.breaks.empty() && !may_regrow_;
  if ((is_initial_value_problem_ && solution.problem.axes.size() == 1) || awaits_pulses) {
    solution.least_sizes = least_sizes_of(solution.problem, structure);
  }
  const Windows& given = solution.recipe.schedule.windows;
  for (int64_t w = 1; w <= given.trained; ++w) {
    limits_.push_back(w == given.count ? solution.problem.axes.front().max
                                       : given.start(solution.problem, w));
  }
  const double last = limits_.back();
  for (const double time : structure.breaks) {
    // One that a window's end meets but for rounding takes its place.
    const auto next = std::ranges::lower_bound(limits_, time - 1e-9 * span());
    if (next == limits_.end() || time > last - 1e-9 * span()) break;
    if (*next < time + 1e-9 * span()) {
      *next = time;
    } else {
      limits_.insert(next, time);
    }
  }
}

double March::limit_after(double start) const { return *std::ranges::upper_bound(limits_, start); }

double March::span() const { return limits_.back() - solution_.problem.axes.front().min; }

double March::end_of(double start, double length) const {
  const double limit = limit_after(start);
  if (!is_initial_value_problem_ || is_hurried() || start + 1.3 * length >= limit) return limit;
  return start + (start + 2 * length > limit ? (limit - start) / 2 : length);
}

bool March::is_break(double time) const {
  return std::ranges::binary_search(solution_.networks.structure().breaks, time);
}

bool March::is_hurried() const {
  constexpr double fewest_steps = 70;
  const Budget& budget = solution_.budget;
  const NetworkFamily& networks = solution_.networks;
  const double steps = 1 / budget.cost(networks.size(networks.first_width()));
  if (budget.used() >= hurried_from || steps < fewest_steps * limits_.size()) return true;
  // Windows pile up before a time at which the solution blows up.
  const std::vector<FittedWindow>& windows = solution_.windows;
  return !windows.empty() && (windows.size() >= most_windows + limits_.size() ||
                              length_of(windows.back()) <
                                  least_length * std::max(span(), std::abs(windows.back().start)));
}

bool March::is_behind() const {
  const double covered = 1 - (limits_.back() - solution_.windows.back().end) / span();
  return solution_.budget.used() > std::lerp(0.15, 0.45, covered);
}

bool March::has_outgrown_its_start() const {
  const FittedWindow& window = solution_.windows.back();
  const Tensor growth =
      magnitudes(solution_.problem, window, {}) / magnitudes(solution_.problem, window, {Side{}});
  for (int field = 0; field < growth.size(0); ++field) {
    // A field that starts at zero, or does as far as the fit can tell, has nothing to lose.
    const auto factor = growth[field].item<double>();
    if (!solution_.least_sizes.contains(field) && factor > 20 && factor < 0.1 / window.residual)
      return true;
  }
  return false;
}

double March::decay() const {
  if (!may_regrow_) return 1;
  const FittedWindow& window = solution_.windows.back();
  // Over its last tenth, so that a zero crossing does not count.
  TrainedWindow tail = window;
  tail.start = std::lerp(window.start, window.end, 0.9);
  const Tensor factors =
      magnitudes(solution_.problem, window, {}) / magnitudes(solution_.problem, tail, {});
  double most = 1;
  for (const auto& [field, size] : window.scales.sizes) {
    const auto is_far_above = [&](const FittedWindow& other) {
      return deepest_decay * other.scales.sizes.at(field) > size / 10;
    };
    if (solution_.least_sizes.contains(field) || solution_.problem.transforms.contains(field) ||
        std::ranges::any_of(solution_.windows, is_far_above)) {
      continue;
    }
    most = std::max(most, factors[field].item<double>());
  }
  return most;
}

Visit March::visit() const {
  const FittedWindow& window = solution_.windows.back();
  const double used = solution_.budget.used();
  const double cost = solution_.budget.cost(window.theta.size(0));
  const auto limits_left =
      static_cast<double>(limits_.end() - std::ranges::upper_bound(limits_, window.start));
  double until = hurried_from;
  if (is_following_) {
    const double share = length_of(window) / (limits_.back() - window.start);
    until = used + share * (marched_by - used);
  } else if (is_hurried()) {
    until = std::min(used + (marched_by - used) / limits_left, 1 - limits_left * cost);
  } else if (fitted_) {
    until = std::min(until, used + lengthening_steps * cost);
  }
  return {.window = std::ssize(solution_.windows) - 1,
          .target = tolerance_,
          .until = until,
          .patience = 16};
}

FittedWindow March::started(const FittedWindow* before, double start, double end,
                            int64_t width) const {
  const Structure& structure = solution_.networks.structure();
  if (before && !is_break(start)) {
    // An extrapolation soon goes astray, so only its first quarter is used.
    FittedWindow window{slowed(*before, start, end, 0.25),
                        std::max(before->damping, least_damping)};
    window.viscosity = solution_.windows.back().viscosity;
    // Each rescaling follows a decay only part of the way.
    for (int k = 0; k < (may_regrow_ ? 2 : 0); ++k) window = solution_.rescaled(window);
    const auto has_decayed = [&](const auto& entry) {
      return entry.second < 0.2 * before->scales.sizes.at(entry.first);
    };
    if (std::ranges::none_of(window.scales.sizes, has_decayed))
      return solution_.widened(window, width);
    // What is left of the field is then a difference of large weights, from which no step goes far.
    return fresh(start, end, window.scales, width, 1);
  }
  // A first window's frequencies in time rise each time that it doubles.
  const bool will_double = end < limit_after(start) && solution_.problem.axes.size() > 1;
  OutputScales scales =
      first_scales(with_viscosity(solution_.part(start, end, 0), structure.first_viscosity),
                   structure, before ? std::optional(before->scales) : std::nullopt);
  if (!before && (!structure.layers.empty() || !structure.breaks.empty())) {
    // Before a pulse nothing may drive the fields. Within a thin layer, they reach in an instant
    // the sizes that they reach elsewhere in the end.
    const Problem whole = with_viscosity(solution_.problem, structure.first_viscosity);
    for (const auto& [field, size] : first_scales(whole, structure).sizes) {
      scales.sizes[field] = structure.breaks.empty() ? std::max(scales.sizes[field], size) : size;
    }
  }
  for (const auto& [field, least] : solution_.least_sizes) {
    scales.sizes[field] = std::max(scales.sizes[field], least);
  }
  return fresh(start, end, std::move(scales), width, will_double ? 20 : 1);
}

FittedWindow March::fresh(double start, double end, OutputScales scales, int64_t width,
                          double stretch) const {
  FittedWindow window{solution_.networks.fresh(solution_.part(start, end, 0), std::move(scales),
                                               width, stretch, solution_.random("parameters"))};
  window.end = end;  // The part reaches beyond it.
  window.viscosity = solution_.windows.empty() ? window.structure->first_viscosity
                                               : solution_.windows.back().viscosity;
  return window;
}

std::optional<FittedWindow> March::followed(double start) const {
  if (!solution_.recipe.start) return std::nullopt;
  const double limit = limit_after(start);
  for (const TrainedWindow& other : solution_.recipe.start->windows) {
    // What is left of a window, or before a limit, may be a sliver.
    const double sliver = 0.1 * std::min(length_of(other), limit - start);
    if (other.end < start + sliver) continue;
    FittedWindow window{other};
    window.start = start;
    window.end = other.end + sliver > limit || !is_initial_value_problem_ ? limit : other.end;
    window.work = inherited_steps * solution_.budget.work(window.theta.size(0));
    window.viscosity = solution_.windows.empty() ? window.structure->first_viscosity
                                                 : solution_.windows.back().viscosity;
    return window;
  }
  return std::nullopt;
}

std::optional<Visit> March::follow() {
  std::vector<FittedWindow>& windows = solution_.windows;
  FittedWindow& last = windows.back();
  const int64_t first_width = solution_.networks.first_width();
  if (is_initial_value_problem_ && last.residual > followed_tolerance && !is_hurried()) {
    is_following_ = false;
    const double end = end_of(last.start, std::min(first_length * span(), length_of(last) / 6));
    last = windows.size() == 1 ? started(nullptr, last.start, end, first_width)
                               : fresh(last.start, end, last.scales, first_width, 1);
    return visit();
  }
  while (windows.back().end < limits_.back()) {
    const std::optional<FittedWindow> window = followed(windows.back().end);
    is_following_ = window.has_value();
    if (!window) return close();
    windows.push_back(*window);
    if (solution_.budget.used() < 1) return visit();
  }
  return std::nullopt;
}

Visit March::begin() {
  const double start = solution_.problem.axes.front().min;
  if (const std::optional<FittedWindow> window = followed(start)) {
    is_following_ = true;
    solution_.windows = {*window};
    return visit();
  }
  solution_.windows = {started(nullptr, start, end_of(start, first_length * span()),
                               solution_.networks.first_width())};
  return visit();
}

std::optional<Visit> March::next() {
  if (is_following_) return follow();
  FittedWindow& window = solution_.windows.back();
  const bool has_no_choice = !is_initial_value_problem_ || is_hurried();
  const double fallen = has_no_choice ? 1 : decay();
  const bool is_lost = fallen > 64 && failures_ < most_failures;  // Its end is lost in the rest.
  const bool fits = has_no_choice || (window.residual <= tolerance_ && !is_lost);
  if (!fits && !fitted_) return retry();
  if (!fits && (window.residual > 2 * tolerance_ || is_lost)) {
    fitted_->work = window.work;
    window = *fitted_;
  }
  window = solution_.rescaled(window);
  window.e_foldings = pattern_growth_rate(solution_.problem, window) * length_of(window);
  if (!fits || window.end >= limit_after(window.start)) return close();
  if (has_no_choice) return lengthen();
  return fallen > 8 || 2 * window.e_foldings > most_e_foldings || has_outgrown_its_start()
             ? close()
             : lengthen();
}

Visit March::retry() {
  std::vector<FittedWindow>& windows = solution_.windows;
  FittedWindow& window = windows.back();
  const int64_t width = solution_.networks.width_of(window);
  // A transient may be far shorter than the window, which then gains nothing until it is as short.
  // A first window is held to more, since all others inherit what it misses of a singular start.
  const double most = windows.size() == 1 ? gross_residual / 2.5 : gross_residual;
  const bool needs_less_time =
      window.residual > most || solution_.problem.axes.size() == 1 || window.residual <= tolerance_;

  // 1. Its scales may have been wrong, or its network too small.
  if (++failures_ == 1 && !is_behind()) {
    const bool grows = !needs_less_time && width < 1.4 * solution_.networks.first_width();
    window = solution_.widened(solution_.rescaled(window), grows ? width * 5 / 4 : width);
    return visit();
  }
  // 2. It may be too long.
  const bool may_halve = failures_ <= 2 && windows.size() > 1 && !is_behind();
  if (failures_ < most_failures && (needs_less_time || may_halve)) {
    const double end = window.start + length_of(window) / (needs_less_time ? 6 : 2);
    window = started(windows.size() > 1 ? &window - 1 : nullptr, window.start, end, width);
    return visit();
  }
  // 3. What the fields do in space, such as a singularity, allows no better.
  if (std::isfinite(window.residual)) tolerance_ = std::max(tolerance_, 3 * window.residual);
  return window.end >= limit_after(window.start) ? visit() : lengthen();
}

Visit March::lengthen() {
  FittedWindow& window = solution_.windows.back();
  fitted_ = window;
  const double least = std::min(limit_after(window.start), window.start + 1.3 * length_of(window));
  const double end = std::max(end_of(window.start, 2 * length_of(window)), least);
  // A hurried window may be far longer than its network can extrapolate.
  const double share = std::min(1.0, 2.6 * length_of(window) / (end - window.start));
  window.replace_network(slowed(window, window.start, end, share));
  window.damping = std::max(window.damping, least_damping);
  return visit();
}

std::optional<Visit> March::close() {
  constexpr double dearest_step = 3e-4;  // As a share of the budget.
  std::vector<FittedWindow>& windows = solution_.windows;
  const FittedWindow& last = windows.back();
  if (last.end >= limits_.back()) return std::nullopt;

  // Windows that get ever shorter are held back by their networks.
  int64_t width = solution_.networks.width_of(last);
  if (windows.size() > 1 && !is_behind() && length_of(last) < 0.75 * length_of(*(&last - 1)) &&
      solution_.budget.cost(solution_.networks.size(width * 6 / 5)) < dearest_step) {
    width = width * 6 / 5;
  }
  const double length = is_break(last.end) ? first_length * span() : length_of(last) / 2;
  windows.push_back(started(&last, last.end, end_of(last.end, length), width));
  fitted_.reset();
  failures_ = 0;
  tolerance_ = is_behind() ? std::max(tolerance_, std::min(1.5 * tolerance_, gross_residual))
                           : std::max(march_tolerance, tolerance_ / 2);
  return visit();
}

State March::state() const {
  State state;
  put_number(state, "tolerance", tolerance_);
  state.put("failures", failures_);
  if (solution_.recipe.start) state.put("is_following", int64_t{is_following_});
  if (fitted_) state.put("fitted", fitted_->state());
  return state;
}

void March::restore(const State& state) {
  tolerance_ = number_in(state, "tolerance");
  failures_ = state.count("failures");
  is_following_ = solution_.recipe.start && state.count("is_following") != 0;
  fitted_.reset();
  if (const State fitted = state.part("fitted"); !fitted.entries().empty()) {
    fitted_ = FittedWindow::restored(solution_.networks, fitted);
  }
}

}  // namespace residua
