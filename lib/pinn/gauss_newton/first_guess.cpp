#include "pinn/gauss_newton/first_guess.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <optional>

#include "core/error.hpp"
#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/jump_conditions.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// Below this share of a quantity, a difference from it is rounding.
constexpr double rounding_share = 1e-12;

double spread_of(const Tensor& values) { return root_mean_square(values - values.mean()); }

Tensor finite_entries(const Tensor& values) { return values.masked_select(values.isfinite()); }

/// A problem in its networks' outputs, looked at near constant fields.
class NearRest {
 public:
  NearRest(const Problem& problem, const Structure& structure)
      : problem_(problem), structure_(structure) {
    for (const Family& family : problem.families) {
      residuals_.push_back(through_transforms(family.residual, problem));
      points_.push_back(family.role == Role::data ? family.observed_at
                                                  : probe_points(family, problem));
    }
    const Regions& regions = structure.regions;
    for (int r = 0; r < std::ssize(regions.regions); ++r) {
      const Tensor own = Locus(regions.map, r, regions.regions[r].box, problem.axes).probes();
      if (own.size(0) > 0) region_points_.push_back(own);
    }
  }

  std::size_t families() const { return residuals_.size(); }
  const Expression& residual(std::size_t k) const { return residuals_[k]; }
  const Tensor& points(std::size_t k) const { return points_[k]; }

  /// An expression at family k's points, where each field is its offset, and differs from that by
  /// up to its size, if it has one.
  Tensor values(const Expression& expression, std::size_t k, const OutputScales& state,
                const std::vector<double>& wavenumbers = {}) const {
    return values_on(expression, points_[k], state, wavenumbers);
  }

  Tensor values_on(const Expression& expression, const Tensor& points, const OutputScales& state,
                   const std::vector<double>& wavenumbers = {}) const {
    const FieldValues fields = [&](const Derivative& d, const Tensor& at) {
      const auto entry = [&](const auto& map) {
        return map.contains(d.field) ? map.at(d.field) : 0;
      };
      return at::linspace(0.1, 1, at.size(0), at::kDouble) *
                 (entry(state.sizes) * raised(wavenumbers, d.orders)) +
             (total_order(d.orders) == 0 ? entry(state.offsets) : 0);
    };
    return values_at(expression, problem_.parameters, points, fields);
  }

  /// Family k's residual where each field is its offset.
  Tensor forcing(std::size_t k, const std::map<int, double>& offsets) const {
    const Tensor r = values(residuals_[k], k, {.offsets = offsets});
    return problem_.families[k].role == Role::data ? r - problem_.families[k].observed : r;
  }

  /// Family k's points, gathered around thin layers and pulses, and the volume of each if they are.
  std::pair<Tensor, Tensor> gathered(std::size_t k) const {
    const Family& family = problem_.families[k];
    std::vector<ThinLayer> layers = structure_.layers;
    std::ranges::copy(structure_.pulses, std::back_inserter(layers));
    const Place place(problem_, family);
    Tensor points = points_[k];
    if (family.role == Role::data || place.is_on_parts()) return {points, {}};
    const LayerSampler sampler(layers, problem_.axes, family.sides);
    if (sampler.is_idle()) return {points, {}};
    const Tensor volumes = sampler.gather(points, RandomStream(0));
    const Tensor is_kept = in_domain(problem_, points) & place.admits(points);
    return {points.index({is_kept}), volumes.index({is_kept})};
  }

  /// The size of that residual. What is narrow, or a point load, counts by its integral.
  double load(std::size_t k, const std::map<int, double>& offsets) const {
    const auto [points, volumes] = gathered(k);
    const auto mean_size = [](const Tensor& r) {
      return r.nan_to_num(0, 0, 0).abs().mean().item<double>();
    };
    double sum = volumes.defined()
                     ? mean_size(values_on(residuals_[k], points, {.offsets = offsets}) * volumes)
                     : root_mean_square(forcing(k, offsets));
    const Regions& regions = structure_.regions;
    OutputScales copies;
    for (const int field : copied_fields(regions, static_cast<int>(problem_.fields.size()))) {
      copies.offsets.emplace(copies.offsets.size(), offsets.at(field));
    }
    for (const Interface& interface : regions.interfaces) {
      const Family& family = problem_.families[k];
      const Tensor on = Locus(regions.map, interface, problem_.axes).probes();
      if (family.role != Role::equation || on.size(0) == 0) continue;
      for (const Expression& jump :
           jump_conditions(family.residual, problem_, regions, interface)) {
        sum += mean_size(values_on(jump, on, copies));
      }
    }
    return sum;
  }

  /// How much that residual changes when a field does so by 1, as a wave of these wavenumbers. Of
  /// several regions the softest counts, since the field varies most there.
  double response(std::size_t k, int field, const OutputScales& state,
                  const std::vector<double>& wavenumbers) const {
    const Expression& residual = residuals_[k];
    const auto on = [&](const Tensor& points) {
      double largest = 0;
      for (const Derivative& d : residual.derivatives()) {
        if (d.field != field) continue;
        const Tensor slope = values_on(residual.partial(d), points, state, wavenumbers);
        largest = std::max(largest, typical(slope) * raised(wavenumbers, d.orders));
      }
      return largest;
    };
    double least = on(points_[k]);
    for (const Tensor& points : region_points_) {
      const double own = least > 0 ? on(points) : 0;
      if (own > 0) least = std::min(least, own);
    }
    return least;
  }

  /// The constant values of a field that would meet its conditions and observations, point by
  /// point. Those that name its derivatives too count only `with_derivatives`.
  Tensor stated_values(int field, bool with_derivatives) const {
    std::vector<Tensor> parts{at::empty({0}, at::kDouble)};
    const Derivative value{.field = field};
    for (std::size_t k = 0; k < families(); ++k) {
      const std::vector<Derivative> named = residuals_[k].derivatives();
      if (problem_.families[k].role == Role::equation || named.empty() || named.front() != value ||
          named.back().field != field || (named.size() > 1 && !with_derivatives)) {
        continue;
      }
      const Expression slope = residuals_[k].partial(value);
      if (!slope.derivatives().empty()) continue;
      // A transform that meets the condition itself leaves only rounding.
      const Tensor inside = values_on(slope, probe_points(problem_), {});
      const auto [points, volumes] = gathered(k);
      const Tensor here = values_on(slope, points, {});
      if (root_mean_square(here) <= 1e-9 * root_mean_square(inside)) continue;
      const Tensor misfit =
          volumes.defined() ? values_on(residuals_[k], points, {}) : forcing(k, {});
      parts.push_back(finite_entries(-misfit / here));
    }
    return at::cat(parts);
  }

 private:
  const Problem& problem_;
  const Structure& structure_;
  std::vector<Expression> residuals_;
  std::vector<Tensor> points_;
  std::vector<Tensor> region_points_;
};

/// The first family that is not finite at half of its points, at these offsets.
std::optional<std::size_t> first_not_finite(const NearRest& rest,
                                            const std::map<int, double>& offsets) {
  for (std::size_t k = 0; k < rest.families(); ++k) {
    const Tensor r = rest.forcing(k, offsets);
    if (2 * finite_entries(r).numel() < r.numel()) return k;
  }
  return std::nullopt;
}

/// Moves offsets, of the fields that nothing states first, until the residuals are finite.
void make_finite(const NearRest& rest, const Problem& problem, const std::vector<int>& unstated,
                 std::map<int, double>& offsets) {
  const std::optional<std::size_t> faulty = first_not_finite(rest, offsets);
  if (!faulty) return;
  std::vector<std::vector<int>> choices{unstated, {}};
  for (const auto& [field, offset] : offsets) {
    choices[1].push_back(field);
    choices.push_back({field});
  }
  for (const std::vector<int>& moved : choices) {
    for (const double distance : {1.0, 0.1, -1.0, -0.1, 10.0, 1e3, 1e-3}) {
      std::map<int, double> tried = offsets;
      for (const int field : moved) tried[field] += distance;
      if (first_not_finite(rest, tried)) continue;
      offsets = tried;
      return;
    }
  }
  std::vector<std::string> state;
  state.reserve(offsets.size());
  for (const auto& [field, offset] : offsets) {
    state.push_back(std::format("{} = {:g}", problem.fields[field], offset));
  }
  throw InputError(
      {.place = "`" + problem.families[*faulty].name + "`",
       .cause = std::format("training cannot start, since this residual is not finite at {}, or at "
                            "any other constant that was tried",
                            join(state)),
       .remedy = "check its logarithms, roots, powers and divisions, or give a [transform] that "
                 "starts the fields where it is finite"});
}

/// The least change of a field that would balance a residual's forcing and, `with_others`, the
/// terms of the fields that have a size.
std::optional<double> balancing_change(const NearRest& rest, const Problem& problem, int field,
                                       const OutputScales& state, bool with_others,
                                       const std::vector<double>& wavenumbers) {
  std::optional<double> least;
  double by_conditions = 0;
  // A field follows the equations that hold its highest derivative, in time if there is one.
  const auto highest_in = [&](std::size_t k) {
    std::pair highest(-1, -1);
    for (const Derivative& d : problem.families[k].residual.derivatives()) {
      if (d.field != field || problem.families[k].role != Role::equation) continue;
      highest = std::max(highest, {problem.has_time() ? d.orders[0] : 0, total_order(d.orders)});
    }
    return highest;
  };
  std::pair highest(-1, -1);
  for (std::size_t k = 0; k < rest.families(); ++k) highest = std::max(highest, highest_in(k));
  for (std::size_t k = 0; k < rest.families(); ++k) {
    const double own = rest.response(k, field, state, wavenumbers);
    if (own == 0) continue;
    double load = rest.load(k, state.offsets);
    if (problem.families[k].role != Role::equation) {
      // A flux through a side drives the field as far as it must, whatever else does.
      const std::vector<Derivative> named = rest.residual(k).derivatives();
      const bool is_flux = named.front().field == named.back().field &&
                           total_order(named.back().orders) > 0 &&
                           !problem.transforms.contains(field);
      if (is_flux) by_conditions = std::max(by_conditions, load / own);
      continue;
    }
    if (highest_in(k) != highest) continue;
    for (const auto& [other, size] : state.sizes) {
      if (!with_others || other == field) continue;
      load = std::max(load, size * rest.response(k, other, state, wavenumbers));
    }
    const double change = load / own;
    if (std::isnormal(change) && change > rounding_share * std::abs(state.offsets.at(field))) {
      least = std::min(change, least.value_or(change));
    }
  }
  return by_conditions > least.value_or(0) ? by_conditions : least;
}

/// The output at which a transform such as exp(net) comes nearest to a field's conditions.
double nearest_output(const NearRest& rest, const Problem& problem, int field) {
  const auto misfit = [&](double output) {
    double sum = 0;
    for (std::size_t k = 0; k < rest.families(); ++k) {
      const std::vector<Derivative> named = problem.families[k].residual.derivatives();
      if (problem.families[k].role == Role::equation ||
          named != std::vector{Derivative{.field = field}})
        continue;
      sum += rest.forcing(k, {{field, output}}).abs().mean().item<double>();
    }
    return sum;
  };
  double best = 0;
  double least = misfit(best);
  for (int distance = 1; distance <= 70; ++distance) {
    for (const int output : {distance, -distance}) {
      // A transform that only tends to a condition's value must not be driven to where it is flat.
      if (const double reached = misfit(output); reached < least && misfit(2 * output) > reached) {
        best = output;
        least = reached;
      }
    }
  }
  return best;
}

/// In a steady problem that nowhere states a field's value, how far its level may lie from its
/// offset. That is far more than it varies, if a weak reaction or a poor contact is what holds it.
double level_change(const NearRest& rest, const Problem& problem, int field,
                    const OutputScales& state, const std::vector<double>& wavenumbers) {
  double least = INFINITY;
  for (std::size_t k = 0; k < rest.families(); ++k) {
    const double to_level =
        typical(rest.values(rest.residual(k).partial({.field = field}), k, state, wavenumbers));
    if (to_level == 0) continue;
    const double load = problem.families[k].role == Role::equation
                            ? std::abs(rest.forcing(k, state.offsets).nanmean().item<double>())
                            : state.sizes.at(field) * rest.response(k, field, state, wavenumbers);
    least = std::min(least, load / to_level);
  }
  return std::isfinite(least) ? least : 0;
}

}  // namespace

bool is_initial_value_problem(const Problem& problem) {
  if (!problem.has_time() || problem.axes.front().periodic || !problem.learned.empty())
    return false;
  const auto bars_marching = [](const Family& family) {
    return family.role == Role::data ||
           (family.role == Role::boundary && std::ranges::count(family.sides, 0, &Side::axis) > 0);
  };
  const std::vector<int> orders = equation_orders(problem, 0);
  const int needed = std::reduce(orders.begin(), orders.end());
  const Problem stated = with_stated_conditions(problem);
  return needed > 0 && std::ranges::none_of(problem.families, bars_marching) &&
         std::ranges::count(stated.families, Role::initial, &Family::role) >= needed;
}

std::vector<double> data_wavenumbers(const Problem& problem, const Structure& structure) {
  const NearRest rest(problem, structure);
  std::vector<double> wavenumbers;
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    const double length = scaled_length(axis);
    double largest = 2 / length;
    for (std::size_t k = 0; k < rest.families(); ++k) {
      const Family& family = problem.families[k];
      const auto is_across = [&](const Side& side) { return !side.part && side.axis == a; };
      if (family.role == Role::data || !rest.residual(k).names_coordinates() ||
          (!Place(problem, family).is_on_parts() &&
           !LayerSampler(structure.layers, problem.axes, family.sides).is_idle()) ||
          (!family.sides.empty() && std::ranges::all_of(family.sides, is_across))) {
        continue;
      }
      // For a wave, |f''| = k^2 |f|. Differences over this step see none beyond 400 radians.
      std::vector<Side> sides = family.sides;
      std::erase_if(sides, is_across);
      const double step = length / 400;
      std::vector<Axis> inner = problem.axes;
      inner[a].min = axis.logarithmic ? axis.min * std::exp(step) : axis.min + step;
      inner[a].max = axis.logarithmic ? axis.max / std::exp(step) : axis.max - step;
      const auto moved_by = [&](double distance) {
        const Tensor points = Place(problem, sides, family.where).within(inner).probes();
        const Tensor x = points.select(1, a);
        x.copy_(axis.logarithmic ? x * std::exp(distance) : x + distance);
        return rest.values_on(rest.residual(k), points, {}).nan_to_num(0, 0, 0);
      };
      const Tensor f = moved_by(0);
      const double spread = spread_of(f);
      if (spread <= 1e-9 * root_mean_square(f) || spread < 1e-14) continue;
      // The mean, and not the root mean square, so that a jump does not count as a short wave.
      const Tensor bend = (moved_by(step) - 2 * f + moved_by(-step)).abs();
      const double curvature = bend.clamp_max(bend.quantile(0.98)).mean().item<double>();
      largest = std::max(largest, std::sqrt(curvature / spread) / step);
    }
    wavenumbers.push_back(largest);
  }
  return wavenumbers;
}

OutputScales first_scales(const Problem& problem, const Structure& structure,
                          const std::optional<OutputScales>& earlier) {
  const NearRest rest(problem, structure);
  const int fields = static_cast<int>(problem.fields.size());
  OutputScales scales;
  std::vector<int> unstated;
  for (int field = 0; field < fields; ++field) {
    Tensor stated = rest.stated_values(field, false);
    if (stated.numel() == 0) stated = rest.stated_values(field, true);
    if (stated.numel() == 0) unstated.push_back(field);
    const double offset = stated.numel() == 0 ? 0 : stated.mean().item<double>();
    scales.offsets[field] = offset;
    const double spread = stated.numel() == 0 ? 0 : spread_of(stated);
    if (spread > std::max(rounding_share * std::abs(offset), 1e-14)) scales.sizes[field] = spread;
    // The output of a transform such as exp(net) is no multiple of the field.
    const auto transform = problem.transforms.find(field);
    if (transform != problem.transforms.end() && !is_linear(transform->second)) {
      scales.sizes[field] = 1;
      scales.offsets[field] = nearest_output(rest, problem, field);
    }
  }
  if (earlier) scales = *earlier;
  make_finite(rest, problem, unstated, scales.offsets);

  const std::vector<double> wavenumbers = data_wavenumbers(problem, structure);
  const OutputScales stated = scales;
  for (int round = 0; round < fields + 3; ++round) {
    for (int field = 0; field < fields; ++field) {
      const bool is_stated = stated.sizes.contains(field);
      if (is_stated && problem.transforms.contains(field)) continue;
      const OutputScales& state = round == 0 ? stated : scales;
      const std::optional<double> change =
          balancing_change(rest, problem, field, state, !is_stated, wavenumbers);
      if (!change) continue;
      // Half way, in orders of magnitude, since a response may grow with the size itself.
      const double size = std::max(*change, is_stated ? stated.sizes.at(field) : 0);
      double& kept = scales.sizes.try_emplace(field, size).first->second;
      kept = earlier ? size : std::sqrt(kept) * std::sqrt(size);
    }
  }
  for (int field = 0; field < fields; ++field) {
    const double offset = std::abs(scales.offsets[field]);
    scales.sizes.try_emplace(field, offset > 0 ? 0.1 * offset : 1);
    const bool is_steady = !problem.has_time() || problem.axes.front().periodic;
    if (is_steady && !problem.transforms.contains(field) &&
        rest.stated_values(field, false).numel() == 0) {
      scales.sizes[field] =
          std::max(scales.sizes[field], level_change(rest, problem, field, scales, wavenumbers));
    }
    if (problem.output_sizes.contains(field)) scales.sizes[field] = problem.output_sizes.at(field);
  }
  return scales;
}

}  // namespace residua
