#include "pinn/gauss_newton/solution.hpp"

#include <algorithm>

#include "equation/conditions.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// Each field and time derivative below the field's order in time.
std::vector<Family> handed_families(const Problem& problem) {
  std::vector<Family> families;
  const std::vector<int> orders = equation_orders(problem, 0);
  for (int field = 0; field < std::ssize(orders); ++field) {
    for (int order = 0; order < orders[field]; ++order) {
      const std::string suffix = order == 0 ? "" : "_" + std::string(order, 't');
      families.push_back({.name = "initial_" + problem.fields[field] + suffix,
                          .role = Role::initial,
                          .residual = Expression::of({.field = field, .orders = {order}}),
                          .sides = {Side{}}});
    }
  }
  return families;
}

}  // namespace

State Visit::state() const {
  State state;
  state.put("window", window);
  state.put("stage", stage);
  put_number(state, "target", target);
  put_number(state, "until", until);
  state.put("patience", patience);
  return state;
}

Visit Visit::restored(const State& state) {
  return {.window = state.count("window"),
          .stage = state.count("stage"),
          .target = number_in(state, "target"),
          .until = number_in(state, "until"),
          .patience = state.count("patience")};
}

Problem Solution::part(double start, double end, int64_t stage) const {
  Problem part = problem;
  const Axis& whole = problem.axes.front();
  part.axes.front().min = start;
  // A fit is worst at its ends, so its points reach beyond the time that is handed on.
  const std::vector<double>& breaks = networks.structure().breaks;
  const auto next_break = std::ranges::lower_bound(breaks, end);
  part.axes.front().max =
      std::min(next_break == breaks.end() ? whole.max : *next_break, end + 0.05 * (end - start));
  if (start > whole.min) {
    std::erase_if(part.families, [](const Family& family) { return family.role == Role::initial; });
    std::ranges::copy(handed_families(problem), std::back_inserter(part.families));
    std::ranges::stable_sort(part.families, {}, &Family::role);
  }
  if (start > whole.min || end < whole.max) keep_observations_within(part, problem);
  if (const Curriculum& curriculum = recipe.schedule.curriculum; !curriculum.values.empty()) {
    part.parameters[curriculum.parameter] = curriculum.values.at(stage);
  }
  return part;
}

FittedWindow Solution::rescaled(FittedWindow window) const {
  const OutputScales measured = measured_scales(window, problem);
  OutputScales scales = window.scales;
  for (auto& [field, size] : scales.sizes) {
    const auto transform = problem.transforms.find(field);
    if (transform != problem.transforms.end() && !is_linear(transform->second)) continue;
    // A field that is constant, or has settled, must not have its errors magnified for ever. But
    // near zero its size follows it down, since it may grow again.
    const double magnitude = std::abs(measured.offsets.at(field));
    double least = std::max(size / 8, 1e-9 * magnitude);
    if (least_sizes.contains(field)) least = std::max(least, least_sizes.at(field));
    for (const FittedWindow& other : windows) {
      if (other.start >= window.start) break;
      const double earlier = other.scales.sizes.at(field);
      least = std::max(least, std::clamp(magnitude, deepest_decay * earlier, 0.25 * earlier));
    }
    const double spread = std::max(measured.sizes.at(field), least);
    const double shift = std::abs(measured.offsets.at(field) - scales.offsets[field]);
    if (!std::isnormal(spread) || (spread > size / 2 && spread < 2 * size && shift < size))
      continue;
    size = spread;
    scales.offsets[field] = measured.offsets.at(field);
  }
  window.replace_network(
      with_measured_gradients(with_scales(window, scales), problem, window.residual));
  return window;
}

FittedWindow Solution::widened(FittedWindow window, int64_t width) const {
  window.replace_network(networks.widened(window, width, random("units")));
  return window;
}

RandomStream Solution::random(std::string_view purpose) const {
  return RandomStream(recipe.seed).child(purpose).child(budget.steps());
}

}  // namespace residua
