#include "equation/domain.hpp"

#include <algorithm>
#include <format>

#include "equation/axes.hpp"
#include "equation/parser.hpp"
#include "equation/place.hpp"
#include "equation/printer.hpp"
#include "equation/probe.hpp"
#include "geometry/solid.hpp"

namespace residua {
namespace {

bool is_empty_side(const Side& side, const Problem& problem) {
  if (!problem.geometry) return false;
  const std::optional<int> part = part_of(side, *problem.geometry);
  return part && problem.geometry->base_mesh().part_facets.at(*part).numel() == 0;
}

/// Whether a named part lies wholly on the faces of periodic axes.
bool is_periodic_part(int part, const Problem& problem) {
  const Geometry& geometry = *problem.geometry;
  std::vector<int> faces;
  for (int face = 0; face < 2 * geometry.dimension(); ++face) {
    if (problem.axes[geometry.frame().axes[face / 2]].periodic) faces.push_back(face);
  }
  return !faces.empty() && geometry.touches(geometry.points_on({part}, 64, RandomStream(0)), faces)
                               .all()
                               .item<bool>();
}

}  // namespace

std::vector<int> geometry_axes(const std::vector<std::string>& domain_axes) {
  std::vector<int> axes;
  for (int a = 0; a < std::ssize(domain_axes); ++a) {
    if (domain_axes[a] != "t") axes.push_back(a);
  }
  if (axes.size() > 3) {
    std::erase_if(axes, [&](int a) { return domain_axes[a] < "x" || domain_axes[a] > "z"; });
  }
  return axes.size() < 2 ? std::vector<int>() : axes;
}

std::shared_ptr<const Geometry> geometry_of(const Problem& problem) {
  if (problem.geometry) return problem.geometry;
  const std::vector<std::string> names = names_of(domain_axes(problem));
  Frame frame{.axes = geometry_axes(names)};
  if (frame.axes.empty() || frame.axes.size() + problem.has_time() < names.size()) return nullptr;
  for (const int a : frame.axes) {
    frame.names.push_back(names[a]);
    frame.lower.push_back(problem.axes[a].min);
    frame.upper.push_back(problem.axes[a].max);
  }
  const Solid box = Solid::box(frame.corner(false), frame.corner(true), frame.dimension());
  return std::make_shared<const Geometry>(frame, SolidModel{.solids = {box}});
}

std::optional<int> part_of(const Side& side, const Geometry& geometry) {
  if (side.part) return side.part;
  const std::vector<int>& axes = geometry.frame().axes;
  const auto found = std::ranges::find(axes, side.axis);
  if (found == axes.end()) return std::nullopt;
  return 2 * static_cast<int>(found - axes.begin()) + (side.at_max ? 1 : 0);
}

std::vector<Side> sides_of(const Problem& problem) {
  std::vector<Side> sides;
  for (int a = problem.has_time(); a < std::ssize(domain_axes(problem)); ++a) {
    if (!problem.axes[a].periodic) sides.insert(sides.end(), {{a, false}, {a, true}});
  }
  if (const Geometry* geometry = problem.geometry.get()) {
    for (int part = 2 * geometry->dimension(); part < std::ssize(geometry->boundary_names());
         ++part) {
      sides.push_back({.axis = geometry->frame().axes.front(), .part = part});
    }
  }
  std::erase_if(sides, [&](const Side& side) {
    return is_empty_side(side, problem) || (side.part && is_periodic_part(*side.part, problem));
  });
  return sides;
}

std::vector<Side> sides_named(const std::string& name, const Problem& problem) {
  std::vector<Side> sides = sides_of(problem);
  if (problem.has_time() && !problem.axes.front().periodic) {
    sides.insert(sides.begin(), {{0, false}, {0, true}});
  }
  std::vector<std::string> known;
  known.reserve(sides.size());
  for (const Side& side : sides) known.push_back(written(side, problem));
  // From the last, so that a physical group named x_min is taken for itself.
  for (std::size_t k = sides.size(); k-- > 0;) {
    if (known[k] == name) return {sides[k]};
  }
  if (name == "box") {
    std::erase_if(sides, [&](const Side& side) {
      return side.part || (side.axis == 0 && problem.has_time());
    });
    if (!sides.empty()) return sides;
  }
  for (const Axis& axis : problem.axes) {
    if (axis.periodic && (name == axis.name + "_min" || name == axis.name + "_max")) {
      throw ExpressionError("`" + name + "` is on a periodic axis, which has no sides",
                            "remove the side, or take the axis out of `domain.periodic`");
    }
  }
  if (problem.geometry &&
      (name == "box" || std::ranges::count(problem.geometry->boundary_names(), name) > 0)) {
    throw ExpressionError("no part of the domain's boundary lies on `" + name + "`",
                          "its sides are " + join(known));
  }
  throw ExpressionError("`" + name + "` is not a side", suggest(name, known));
}

bool is_plain_box(const Problem& problem) {
  return !problem.geometry && std::ranges::none_of(problem.families, [](const Family& family) {
    return family.where.has_value();
  });
}

Tensor in_domain(const Problem& problem, const Tensor& points) {
  if (!problem.geometry) return at::ones({points.size(0)}, at::kBool);
  return problem.geometry->contains(problem.geometry->coordinates_of(points));
}

bool is_near_domain(const Problem& problem, const CoordinateBox& box,
                    const std::optional<Side>& side) {
  if (!problem.geometry) return true;
  const Geometry& geometry = *problem.geometry;
  Vec3 middle;
  Vec3 widths;
  for (int k = 0; k < geometry.dimension(); ++k) {
    middle[k] = box[geometry.frame().axes[k]].middle();
    widths[k] = box[geometry.frame().axes[k]].width();
  }
  const Tensor point = rows_from({middle}, geometry.dimension());
  const std::optional<int> part = side ? part_of(*side, geometry) : std::nullopt;
  if (!part && geometry.contains(point).item<bool>()) return true;
  const Tensor distance = geometry.distances(point, part ? std::vector{*part} : std::vector<int>());
  return distance.item<double>() <= norm(widths) / 2 + geometry.frame().rounding();
}

Tensor grid_points_in_domain(const Problem& problem) {
  constexpr int64_t fewest = 2048;
  std::vector<Tensor> coordinates = grid_coordinates(problem);
  if (!problem.geometry) return grid_points(coordinates);
  const Geometry& geometry = *problem.geometry;
  const std::vector<int>& own = geometry.frame().axes;
  std::vector<Tensor> in_space;
  in_space.reserve(own.size());
  for (const int a : own)
    in_space.push_back(std::exchange(coordinates[a], coordinates[a][0].view(1)));
  const Tensor all = grid_points(in_space);
  Tensor places = all.index({geometry.contains(all)});
  if (places.size(0) < std::min(fewest, all.size(0) / 10 + 1)) {
    places = geometry.coordinates_of(Place(problem).probes(fewest));
  }
  // The geometry's first axis counts its places.
  coordinates[own.front()] = at::arange(places.size(0), at::kDouble);
  Tensor points = grid_points(coordinates);
  const Tensor rows = points.select(1, own.front()).to(at::kLong);
  return points.index_copy_(1, at::tensor(own).to(at::kLong), places.index_select(0, rows));
}

Tensor on_side(const Problem& problem, const Side& side, const Tensor& points) {
  if (const Geometry* geometry = problem.geometry.get(); geometry && part_of(side, *geometry)) {
    return geometry->touches(geometry->coordinates_of(points), {*part_of(side, *geometry)});
  }
  const Axis& axis = problem.axes[side.axis];
  return (points.select(1, side.axis) - (side.at_max ? axis.max : axis.min)).abs() <=
         1e-9 * (axis.max - axis.min);
}

Tensor holds_at(const Family& family, const Problem& problem, const Tensor& points) {
  Tensor holds = at::zeros({points.size(0)}, at::kBool);
  for (const Side& side : family.sides) holds |= on_side(problem, side, points);
  return family.where ? holds & (values_at(*family.where, problem.parameters, points) < 0) : holds;
}

}  // namespace residua
