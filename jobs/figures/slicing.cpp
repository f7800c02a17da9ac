#include "jobs/figures/slicing.hpp"

#include <algorithm>
#include <format>

#include "equation/axes.hpp"
#include "jobs/prediction/locations.hpp"

namespace residua {
namespace {

constexpr std::size_t most_shown_frames = 12;
/// Fewer scattered points at a time make no picture of their own.
constexpr int64_t least_frame_points = 10;

/// Times and parameters run from end to end. Slices of space avoid the sides, where little happens.
std::vector<double> even_slices(const Axis& axis, int64_t count) {
  if (count == 1) return {position_along(axis, axis.name == "t" ? 1.0 : 0.5)};
  if (axis.name == "t" || axis.is_parameter) return read_back(values_along(axis, count));
  return read_back(position_along(axis, at::arange(1, count + 1, at::kDouble) / (count + 1)));
}

/// The entries of `x` that are nearest to some values, each once and in rising order.
Tensor nearest_entries(const Tensor& x, const std::vector<double>& values) {
  const Tensor entries = distinct_values((x - at::tensor(values).unsqueeze(1)).abs().argmin(1));
  return entries.take(x.take(entries).argsort());
}

/// Shapes: [n] -> [values, n], bool.
Tensor matches_of(const Tensor& x, const std::vector<double>& values) {
  const Tensor wanted = at::tensor(values).unsqueeze(1);
  return (x - wanted).abs() <= 1e-6 * (x.max() - x.min()) + 1e-7 * wanted.abs();
}

}  // namespace

Slices shown_slices(const std::vector<Axis>& axes, Slices given, const GridSolution* known,
                    int64_t frames) {
  std::vector<std::size_t> free;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    if (!given.contains(axes[a].name)) free.push_back(a);
  }
  std::size_t count = 1;
  for (const auto& [name, values] : given) count *= values.size();
  if (free.empty() || count > most_shown_frames) {
    throw InputError(
        {.place = "--at",
         .cause = free.empty() ? "it holds every axis, which leaves nothing to draw along"
                               : std::format("it asks for {} frames", count),
         .remedy =
             std::format("leave an axis free, and ask for at most {} frames", most_shown_frames)});
  }
  const auto hold = [&](std::size_t a, int64_t values) {
    std::vector<double> chosen = even_slices(axes[a], values);
    if (known) {
      const Tensor x = distinct_values(known->coordinates[a].values);
      if (!known->is_scattered || known->shape()[0] >= least_frame_points * x.numel() ||
          x.numel() == 1) {
        chosen = read_back(x.take(nearest_entries(x, chosen)));
      }
    }
    count *= chosen.size();
    given[axes[a].name] = std::move(chosen);
    std::erase(free, a);
  };
  for (const std::size_t a : std::vector(free)) {
    if (!known || free.size() == 1) break;
    const Tensor& x = known->coordinates[a].values;
    if ((x == x[0]).all().item<bool>()) hold(a, 1);
  }
  const auto is_space = [&](std::size_t a) { return axes[a].name != "t" && !axes[a].is_parameter; };
  const auto take_frames = [&](std::size_t a) {
    hold(a, count > 1 ? 1 : is_space(a) ? std::min<int64_t>(frames, 3) : frames);
  };
  if (axes[free.front()].name == "t" && std::ranges::count_if(free, is_space) > 1) take_frames(0);
  for (const std::size_t a : std::vector(free)) {
    if (axes[a].is_parameter && a != free.front()) take_frames(a);
  }
  while (free.size() > 2) take_frames(free[2]);
  return given;
}

bool has_slices(const GridSolution& grid, const Slices& slices) {
  return std::ranges::all_of(grid.coordinates, [&](const NamedTensor& axis) {
    if (!slices.contains(axis.name)) return true;
    const Tensor matches = matches_of(axis.values, slices.at(axis.name));
    return matches.any(1).all().item<bool>();
  });
}

std::vector<Tensor> sliced_entries(const GridSolution& grid, const Slices& slices, int64_t most) {
  // A curve can afford as many points as a map.
  if (grid.coordinates.size() == slices.size() + 1) most *= most;
  std::vector<Tensor> entries;
  for (const auto& [name, x] : grid.coordinates) {
    if (slices.contains(name)) {
      entries.push_back(nearest_entries(x, slices.at(name)));
      continue;
    }
    const auto [sorted, order] = x.sort();
    const Tensor rising =
        order.masked_select(at::cat({at::ones({1}, at::kBool), sorted.diff() > 0}));
    const int64_t n = rising.numel();
    entries.push_back(
        rising.take(at::linspace(0, n - 1, std::min(n, most), at::kDouble).round().to(at::kLong)));
  }
  return entries;
}

GridSolution sliced(const GridSolution& solution, const Slices& slices, int64_t most) {
  GridSolution part = solution;
  if (!solution.is_scattered) {
    const std::vector<Tensor> entries = sliced_entries(solution, slices, most);
    for (std::size_t a = 0; a < entries.size(); ++a) part = at_entries(part, a, entries[a]);
    return part;
  }
  for (std::size_t a = 0; a < part.coordinates.size(); ++a) {
    const auto held = slices.find(part.coordinates[a].name);
    if (held == slices.end()) continue;
    const Tensor matches = matches_of(part.coordinates[a].values, held->second);
    if (matches.any(1).all().item<bool>()) part = part.at_rows(matches.any(0).nonzero().flatten());
  }
  return part;
}

GridSolution within_axes(const GridSolution& solution, const std::vector<Axis>& axes) {
  const Axis& first = axes.front();
  if (first.name != "t") return solution;
  const Tensor is_early =
      solution.coordinates[0].values <= first.max + 1e-6 * (first.max - first.min);
  if (is_early.all().item<bool>()) return solution;
  if (!is_early.any().item<bool>()) {
    throw InputError({.cause = "the reference has no time within the windows that were trained",
                      .remedy = "give a reference with earlier times"});
  }
  return solution.at_rows(is_early.nonzero().flatten());
}

}  // namespace residua
