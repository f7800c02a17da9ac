#include "equation/coverage.hpp"

#include <algorithm>
#include <climits>
#include <format>
#include <numeric>

#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// By field, the conditions that it needs on a side: half of its order across that.
std::vector<int> needed_on(const Problem& problem, const Side& side) {
  std::vector<int> needed(problem.fields.size(), side.part ? INT_MAX : 0);
  // A named part may run along any axis, so it needs what all of them do.
  for (const int axis : side.part ? problem.geometry->frame().axes : std::vector{side.axis}) {
    const std::vector<int> orders = orders_to_fix(problem, axis);
    for (std::size_t f = 0; f < needed.size(); ++f) {
      needed[f] = side.part ? std::min(needed[f], orders[f] / 2) : orders[f] / 2;
    }
  }
  return needed;
}

/// How many families hold at each point, of those that name a field, or of all.
Tensor conditions_at(const Problem& problem, const Tensor& points, std::optional<int> field = {}) {
  Tensor counts = at::zeros({points.size(0)}, at::kLong);
  for (const Family& family : problem.families) {
    if (family.role != Role::boundary ||
        (field &&
         std::ranges::count(family.residual.derivatives(), *field, &Derivative::field) == 0)) {
      continue;
    }
    counts += holds_at(family, problem, points);
  }
  return counts;
}

Tensor lacks_on(const Problem& problem, const Side& side, const Tensor& points) {
  const std::vector<int> needed = needed_on(problem, side);
  return conditions_at(problem, points) < std::reduce(needed.begin(), needed.end());
}

/// Stands for the boundary of a geometry, named or not.
Side any_part(const Problem& problem) {
  return {.axis = problem.geometry->frame().axes.front(), .part = 0};
}

Tensor on_periodic_face(const Problem& problem, const Tensor& points) {
  Tensor is_on = at::zeros({points.size(0)}, at::kBool);
  for (const int axis : problem.geometry->frame().axes) {
    if (!problem.axes[axis].periodic) continue;
    is_on |= on_side(problem, {axis, false}, points) | on_side(problem, {axis, true}, points);
  }
  return is_on;
}

/// Some on every facet, however small, and others evenly between them. Shape: [any, axes].
Tensor boundary_probes(const Problem& problem) {
  const Geometry& geometry = *problem.geometry;
  const Mesh& mesh = geometry.base_mesh();
  const Tensor on_facets = facet_quadrature(mesh, at::arange(mesh.facets.size(0)), 2).points;
  const Tensor own =
      at::cat({geometry.projected(on_facets), geometry.points_on({}, 4096, RandomStream(0))});
  const Tensor points = probe_points(problem.axes, {}, own.size(0))
                            .index_copy(1, at::tensor(geometry.frame().axes).to(at::kLong), own);
  return points.index({~on_periodic_face(problem, points)});
}

/// "x from 0 to 1, y = 2".
std::string extent_of(const Tensor& points, const Problem& problem) {
  std::vector<std::string> parts;
  for (int a = 0; a < std::ssize(problem.axes); ++a) {
    const Axis& axis = problem.axes[a];
    // To the precision at which probes find it.
    const double step = std::pow(10, std::floor(std::log10((axis.max - axis.min) / 100)));
    const double least = std::round(points.select(1, a).min().item<double>() / step) * step + 0.0;
    const double most = std::round(points.select(1, a).max().item<double>() / step) * step + 0.0;
    parts.push_back(least == most ? std::format("{} = {:g}", axis.name, least)
                                  : std::format("{} from {:g} to {:g}", axis.name, least, most));
  }
  return join(parts);
}

std::string uncovered(const Problem& problem, const Side& side, const std::string& piece,
                      const Tensor& points, const std::string& remedy) {
  const std::vector<int> needed = needed_on(problem, side);
  std::vector<std::string> unbound;
  for (int field = 0; field < std::ssize(needed); ++field) {
    if (needed[field] > 0 && (conditions_at(problem, points, field) == 0).any().item<bool>()) {
      unbound.push_back(problem.fields[field]);
    }
  }
  if (!unbound.empty()) {
    return std::format("there is no boundary condition for {} on {}\n  fix: {}", join(unbound),
                       piece, remedy);
  }
  return std::format("{} has {} of the {} boundary conditions that it needs\n  fix: {}", piece,
                     conditions_at(problem, points).min().item<int64_t>(),
                     std::reduce(needed.begin(), needed.end()), remedy);
}

/// Adds a sentence if some of a side's points lack conditions.
void add_uncovered(const Problem& problem, const Side& side, const Tensor& points,
                   const Tensor& lacks, std::vector<std::string>& found) {
  if (!lacks.any().item<bool>()) return;
  const Tensor lacking = points.index({lacks});
  const std::string name = written(side, problem);
  found.push_back(uncovered(
      problem, side,
      lacks.all().item<bool>() ? name
                               : std::format("part of {} ({})", name, extent_of(lacking, problem)),
      lacking,
      "add a [[boundary]] there; for a side that nothing crosses, write dn(u) as its residual"));
}

/// A sentence for each two conditions on the same value or slope that hold on the same piece.
std::vector<std::string> overlaps(const Problem& problem) {
  std::vector<std::string> found;
  for (const Family& family : problem.families) {
    if (!family.where || family.residual.derivatives().size() != 1) continue;
    for (const Family& other : problem.families) {
      if (other.role != Role::boundary || (other.where && &other >= &family) ||
          other.residual.derivatives() != family.residual.derivatives()) {
        continue;
      }
      const Tensor points = probe_points(family, problem);
      const Tensor shared = points.index({holds_at(other, problem, points)});
      if (shared.size(0) < points.size(0) / 100) continue;
      found.push_back(std::format(
          "`{}` and `{}` both hold at {}\n  fix: give them `where`s that exclude each other",
          other.name, family.name, extent_of(shared, problem)));
    }
  }
  return found;
}

}  // namespace

Tensor lacks_condition(const Problem& problem, const Tensor& points) {
  const Problem stated = with_stated_conditions(problem);
  Tensor lacks = at::zeros({points.size(0)}, at::kBool);
  if (problem.geometry) {
    lacks = lacks_on(stated, any_part(stated), points) & ~on_periodic_face(stated, points);
  }
  for (const Side& side : sides_of(stated)) {
    if (!side.part) lacks |= on_side(stated, side, points) & lacks_on(stated, side, points);
  }
  return lacks;
}

std::vector<std::string> uncovered_pieces(const Problem& stated) {
  std::vector<std::string> found = overlaps(stated);
  std::vector<Side> sides = sides_of(stated);
  if (!stated.geometry) {
    for (const Side& side : sides) {
      if (std::ranges::none_of(stated.families, [&](const Family& family) {
            return family.where && std::ranges::count(family.sides, side) > 0;
          })) {
        continue;
      }
      const Tensor points = Place(stated, {side}).probes(4096);
      add_uncovered(stated, side, points, lacks_on(stated, side, points), found);
    }
    return found;
  }
  // Parts overlap, and each piece is told by the name that its user is likelier to know.
  if (stated.geometry->is_given_mesh()) {
    std::ranges::stable_partition(sides, [](const Side& side) { return side.part.has_value(); });
  }
  const Tensor points = boundary_probes(stated);
  Tensor is_told = at::zeros({points.size(0)}, at::kBool);
  for (const Side& side : sides) {
    const Tensor is_own = on_side(stated, side, points);
    const Tensor own = points.index({is_own});
    add_uncovered(stated, side, own, lacks_on(stated, side, own) & ~is_told.index({is_own}), found);
    is_told |= is_own;
  }
  const Tensor unnamed = points.index({~is_told});
  if (lacks_on(stated, any_part(stated), unnamed).any().item<bool>()) {
    found.push_back(uncovered(
        stated, any_part(stated),
        std::format("the boundary that is in no physical group ({})", extent_of(unnamed, stated)),
        unnamed, "put it into a group; if it is a crack between two parts, join them (Coherence)"));
  }
  return found;
}

}  // namespace residua
