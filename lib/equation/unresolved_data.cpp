#include "equation/unresolved_data.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "equation/interfaces.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "equation/thin_layers.hpp"

namespace residua {
namespace {

/// Planes, and the ends of windows, that are closer than this share of an axis count as one.
constexpr double thinnest_trained = 3e-9;
/// A feature that fewer of so many points fall on is missed.
constexpr int64_t trial_points = 1 << 15;
constexpr int64_t fewest_hits = 8;

Tensor middle_of(const CoordinateBox& cell) {
  std::vector<double> middle(cell.size());
  std::ranges::transform(cell, middle.begin(), &Bounds::middle);
  return at::tensor(middle);
}

std::vector<Side> sides_under(const CoordinateBox& cell, const Problem& problem) {
  std::vector<Side> sides;
  for (int a = 0; a < std::ssize(cell); ++a) {
    if (cell[a].width() > 0) continue;
    if (cell[a].lower == problem.axes[a].min) sides.push_back({a, false});
    if (cell[a].lower == problem.axes[a].max) sides.push_back({a, true});
  }
  return sides;
}

/// A residual's terms and its fluxes' resistances, with a number for each field and derivative.
std::vector<Expression> data_of(const Expression& residual) {
  std::vector<Expression> parts = residual.terms();
  for (const Divergence& term : divergences_in(residual)) {
    if (!term.flux.derivatives().empty()) parts.push_back(1 / term.flux.written_as({}));
  }
  for (Expression& part : parts) {
    std::map<Derivative, Expression> numbers;
    for (const Derivative& d : part.derivatives()) numbers.emplace(d, 0.6 + 0.13 * numbers.size());
    try {
      part = part.substituted(numbers);
    } catch (const std::domain_error&) {
      part = 0;
    }
  }
  return parts;
}

/// A family whose data are far larger in these cells than at the probes, and than `beside`, without
/// being unbounded there. Shape: [any, axes].
const Family* family_peaking_in(const std::vector<CoordinateBox>& cells, const Tensor& beside,
                                const Problem& problem) {
  const std::vector<Side> sides = sides_under(cells.front(), problem);
  const Tensor elsewhere = at::cat({probe_points(problem.axes, sides), beside});
  for (const Family& family : problem.families) {
    const bool holds_there =
        sides.empty() ? family.role == Role::equation
                      : std::ranges::find_first_of(family.sides, sides) != family.sides.end();
    if (!holds_there) continue;
    for (const Expression& data : data_of(family.residual)) {
      if (!data.names_coordinates()) continue;
      const Tensor usual = values_at(data, problem.parameters, elsewhere).nan_to_num(0, 0, 0).abs();
      const double least_peak = 100 * usual.max().item<double>();
      const BoundsProgram bounds({data}, problem.parameters);
      for (const CoordinateBox& cell : cells) {
        const Bounds found = bounds(cell)[0];
        const double peak = std::max(-found.lower, found.upper);
        if (peak > least_peak && peak < 1e100) return &family;
      }
    }
  }
  return nullptr;
}

std::string place_of(const Family& family) {
  return std::format("`{}{}`", family.role == Role::equation ? "equations." : "", family.name);
}

void refuse_if_too_thin(const std::vector<CoordinateBox>& cells, int axis, double length,
                        const Problem& problem) {
  const double least = thinnest_trained * (problem.axes[axis].max - problem.axes[axis].min);
  if (length >= least) return;
  const Tensor middle = middle_of(cells.front());
  const Tensor beside = middle.repeat({2, 1});
  beside.select(1, axis).add_(at::tensor({-30 * least, 30 * least}));
  const Family* family = family_peaking_in(cells, beside, problem);
  if (!family) return;
  const std::string& name = problem.axes[axis].name;
  throw InputError(
      {.place = place_of(*family),
       .cause = std::format("it changes within {:.2g} near {} = {:.6g}, which is too thin to train",
                            length, name, middle[axis].item<double>()),
       .remedy = std::format("widen it, or write its limit: where({0} < a, p, q) for a step, and "
                             "diff(where({0} < a, 0, 1), {0}) for a point load in an equation",
                             name)});
}

/// The slabs between branches, down to those that rounding tells apart.
void refuse_thin_slabs(const Family& family, const CoordinateBox& box, const Problem& problem) {
  std::vector<std::vector<double>> planes(box.size());
  for (const Expression& level : level_sets(family.residual)) {
    const std::vector<int> axes = axes_named(level);
    if (axes.size() != 1 || box[axes[0]].width() == 0) continue;
    std::ranges::copy(crossings_of(level, problem.parameters, box),
                      std::back_inserter(planes[axes[0]]));
  }
  for (int a = 0; a < std::ssize(box); ++a) {
    planes[a].insert(planes[a].end(), {box[a].lower, box[a].upper});
    std::ranges::sort(planes[a]);
    for (std::size_t k = 1; k < planes[a].size(); ++k) {
      const Bounds slab{planes[a][k - 1], planes[a][k]};
      if (slab.width() <= 1e-15 * std::abs(slab.middle())) continue;
      CoordinateBox plane = box;
      plane[a] = {slab.middle(), slab.middle()};
      refuse_if_too_thin({plane}, a, slab.width(), problem);
    }
  }
}

/// Whether points fall where a feature's function is steep, once they have gathered around it.
bool is_sampled(const NarrowFeature& feature, const Problem& problem) {
  const std::vector<Side> sides = sides_under(feature.box, problem);
  const LayerSampler sampler(thin_layers({feature}, problem), problem.axes, sides);
  Expression change = 0;
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    if (feature.lengths[a] == INFINITY) continue;
    change = change + power(feature.lengths[a] * feature.function.along(a), 2);
  }
  const auto has_hits = [&](Tensor points) {
    sampler.gather(points, RandomStream(0));
    const Tensor hits = values_at(change, problem.parameters, points).sqrt() > 0.03 * feature.range;
    return hits.sum().item<int64_t>() >= fewest_hits;
  };
  return has_hits(probe_points(problem.axes, sides)) ||
         has_hits(probe_points(problem.axes, sides, trial_points));
}

}  // namespace

void refuse_unresolved_data(const Problem& problem, const std::vector<NarrowFeature>& features) {
  for (const Family& family : problem.families) {
    if (family.role == Role::equation) refuse_thin_slabs(family, box_of(problem.axes), problem);
    for (const Side& side : family.sides) {
      refuse_thin_slabs(family, face_of(box_of(problem.axes), side), problem);
    }
  }
  Expression tried = 0;
  for (const NarrowFeature& feature : features) {
    if (feature.function.is_constant()) continue;
    for (int a = 0; a < std::ssize(problem.axes); ++a) {
      refuse_if_too_thin(feature.cells, a, feature.lengths[a], problem);
    }
    // The features of one function follow one another, and are gathered alike.
    if (are_same(feature.function, std::exchange(tried, feature.function))) continue;
    if (is_sampled(feature, problem)) continue;
    const Family* family =
        family_peaking_in(feature.cells, probe_points(problem.axes).narrow(0, 0, 0), problem);
    if (!family) continue;
    const bool is_learned = learned_in(feature.function, problem.learned) != nullptr;
    throw InputError(
        {.place = place_of(*family),
         .cause = std::format("{} is narrow near {}, and training's points cannot gather there",
                              written(feature.function, problem),
                              written_point(middle_of(feature.cells.front()), problem)),
         .remedy = is_learned ? "widen it, or give its place and width as known values"
                              : "widen it, or write it as a function of distance/width, such as "
                                "exp(-(distance/width)^2)"});
  }
}

}  // namespace residua
