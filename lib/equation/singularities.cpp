#include "equation/singularities.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include "equation/domain.hpp"
#include "equation/probe.hpp"
#include "geometry/simplex.hpp"

namespace residua {
namespace {

/// Each input widens a network's first layer.
constexpr std::size_t most_corners = 12;
constexpr std::size_t most_holes = 8;
/// A solution that goes as a higher power of the distance is smooth enough.
constexpr double highest_exponent = 0.9;
/// Points gather at a corner down to this share of the domain.
constexpr double finest_gathering = 1e-4;

/// A point of the boundary near which solutions of Laplace's equation go as r^exponent.
struct Singularity {
  Corner corner;
  double exponent;
};

Expression function_of(const std::string& name, const std::vector<Expression>& arguments) {
  return std::ranges::find(named_functions(), name, &NamedFunction::name)->apply(arguments);
}

/// By point of the boundary, how many of its conditions give values alone. Shapes: [n, 2] -> [n].
Tensor value_conditions(const Problem& problem, const Geometry& geometry, const Tensor& own) {
  const Tensor points = probe_points(problem.axes, {}, 1)
                            .repeat({own.size(0), 1})
                            .index_copy(1, at::tensor(geometry.frame().axes).to(at::kLong), own);
  Tensor counts = at::zeros({own.size(0)}, at::kLong);
  for (const Family& family : problem.families) {
    const auto is_value = [](const Derivative& d) { return total_order(d.orders) == 0; };
    if (family.role == Role::boundary &&
        std::ranges::all_of(family.residual.derivatives(), is_value)) {
      counts += holds_at(family, problem, points);
    }
  }
  return counts;
}

/// Where the kind of condition changes along a plane boundary, as corners of a straight angle.
std::vector<Corner> junctions_of(const Problem& problem, const Geometry& geometry) {
  constexpr int64_t steps = 8;
  const Mesh& mesh = geometry.base_mesh();
  const std::vector<Simplex> facets = simplices_of(mesh.nodes, mesh.facets, 1);
  const auto kinds_at = [&](const std::vector<Vec3>& points) {
    return value_conditions(problem, geometry, geometry.projected(rows_from(points, 2)));
  };
  const auto point_on = [&](int64_t facet, double s) { return facets[facet].at({1 - s, s}); };
  const auto share_at = [&](int64_t facet, int64_t step) {
    const double inset = std::min(0.1, 5 * geometry.frame().rounding() / facets[facet].diameter());
    return std::lerp(inset, 1 - inset, static_cast<double>(step) / steps);
  };
  std::vector<Vec3> samples;
  std::map<int64_t, int64_t> starting_at;
  const auto node = mesh.facets.accessor<int64_t, 2>();
  for (int64_t i = 0; i < std::ssize(facets); ++i) {
    starting_at[node[i][0]] = i;
    for (int64_t k = 0; k <= steps; ++k) samples.push_back(point_on(i, share_at(i, k)));
  }
  const Tensor kinds = kinds_at(samples).view({-1, steps + 1});
  const auto kind = kinds.accessor<int64_t, 2>();
  std::vector<Corner> junctions;
  const auto add = [&](int64_t facet, double s) {
    const Vec3 p = point_on(facet, s);
    const Vec3 along = facets[facet].tangents({1 - s, s})[0];
    junctions.push_back({{p[0], p[1]}, std::atan2(along[1], along[0]), std::numbers::pi});
  };
  for (int64_t i = 0; i < std::ssize(facets) && junctions.size() < 10 * most_corners; ++i) {
    if (kind[i][steps] != kind[starting_at.at(node[i][1])][0]) add(i, 1);
    for (int64_t k = 0; k < steps; ++k) {
      if (kind[i][k] == kind[i][k + 1]) continue;
      std::array ends{share_at(i, k), share_at(i, k + 1)};
      for (int halvings = 0; halvings < 40; ++halvings) {
        const double middle = (ends[0] + ends[1]) / 2;
        ends[kinds_at({point_on(i, middle)}).item<int64_t>() == kind[i][k] ? 0 : 1] = middle;
      }
      add(i, ends[0]);
    }
  }
  return junctions;
}

/// The strongest first. In a wedge of angle w the exponent is pi/w, or half of that if a value is
/// given on one side and a flux on the other.
std::vector<Singularity> singularities_of(const Problem& problem, const Geometry& geometry) {
  std::vector<Singularity> found;
  for (const Corner& corner : geometry.corners()) {
    found.push_back({corner, std::numbers::pi / corner.angle});
  }
  for (const Corner& junction : junctions_of(problem, geometry)) {
    const auto corner = std::ranges::find_if(found, [&](const Singularity& other) {
      return std::hypot(other.corner.at[0] - junction.at[0], other.corner.at[1] - junction.at[1]) <
             10 * geometry.frame().rounding();
    });
    Singularity& mixed = corner == found.end() ? found.emplace_back(junction, 0) : *corner;
    mixed.exponent = std::numbers::pi / (2 * mixed.corner.angle);
  }
  std::erase_if(found, [](const Singularity& one) { return one.exponent > highest_exponent; });
  std::ranges::stable_sort(found, {}, &Singularity::exponent);
  found.resize(std::min(found.size(), most_corners));
  return found;
}

/// The point that is farthest from the domain, along the bisector of the wedge outside a corner and
/// before that meets the domain again.
std::optional<Vec3> point_behind(const Corner& corner, const Geometry& geometry) {
  const double angle = corner.start + corner.angle / 2 + std::numbers::pi;
  const Vec3 direction{std::cos(angle), std::sin(angle)};
  std::optional<Vec3> best;
  double farthest = 0;
  for (double t = 1e-4 * geometry.frame().extent(); t < geometry.frame().extent();) {
    const Vec3 p = Vec3{corner.at[0], corner.at[1]} + t * direction;
    const Tensor point = rows_from({p}, 2);
    const auto distance = geometry.distances(point).item<double>();
    if (geometry.contains(point).item<bool>() || distance < farthest) break;
    best = p;
    farthest = distance;
    t += std::max(distance / 4, t / 100);
  }
  return best;
}

/// The real and imaginary parts of w^exponent, for w = (z - corner)/(z - behind). They are harmonic
/// but on the cut between those two points, which lies outside the domain.
std::vector<Expression> wedge_inputs(const Singularity& singularity, const Geometry& geometry) {
  const std::optional<Vec3> behind = point_behind(singularity.corner, geometry);
  if (!behind) return {};
  const Expression x = Expression::coordinate(geometry.frame().axes[0]);
  const Expression y = Expression::coordinate(geometry.frame().axes[1]);
  const auto [ax, ay] = singularity.corner.at;
  const double bx = (*behind)[0];
  const double by = (*behind)[1];
  const Expression squared =
      (power(x - ax, 2) + power(y - ay, 2)) / (power(x - bx, 2) + power(y - by, 2));
  const Expression angle = function_of("atan2", {(y - ay) * (ax - bx) - (x - ax) * (ay - by),
                                                 (x - ax) * (x - bx) + (y - ay) * (y - by)});
  const Expression size = power(squared, singularity.exponent / 2);
  return {2 * size * function_of("cos", {singularity.exponent * angle}) - 1,
          2 * size * function_of("sin", {singularity.exponent * angle})};
}

/// The fields of a source and of dipoles at a hole's centre.
std::vector<Expression> hole_inputs(const Hole& hole, const Frame& frame) {
  std::vector<Expression> offsets;
  Expression squared;
  for (int k = 0; k < frame.dimension(); ++k) {
    offsets.push_back((Expression::coordinate(frame.axes[k]) - hole.centre[k]) / hole.radius);
    squared = squared + power(offsets.back(), 2);
  }
  std::vector<Expression> inputs{
      frame.dimension() == 2
          ? function_of("log", {squared}) / std::log(frame.extent() / hole.radius) - 1
          : 2 * power(squared, -0.5) - 1};
  const double p = -0.5 * frame.dimension();
  for (const Expression& offset : offsets) inputs.push_back(offset * power(squared, p));
  return inputs;
}

}  // namespace

BoundaryFeatures boundary_features(const Problem& problem) {
  if (is_plain_box(problem) || std::ranges::any_of(problem.axes, &Axis::periodic)) return {};
  const std::shared_ptr<const Geometry> geometry = geometry_of(problem);
  if (!geometry) return {};
  const Frame& frame = geometry->frame();
  BoundaryFeatures features;
  const auto add = [&](const std::vector<Expression>& inputs) {
    features.inputs.insert(features.inputs.end(), inputs.begin(), inputs.end());
  };
  std::vector<Hole> holes = geometry->holes();
  std::ranges::stable_sort(holes, {}, &Hole::radius);
  holes.resize(std::min(holes.size(), most_holes));
  for (const Hole& hole : holes) add(hole_inputs(hole, frame));
  if (frame.dimension() == 3) return features;
  for (const Singularity& singularity : singularities_of(problem, *geometry)) {
    add(wedge_inputs(singularity, *geometry));
    ThinLayer layer;
    for (int k = 0; k < 2; ++k) {
      layer.push_back((Expression::coordinate(frame.axes[k]) - singularity.corner.at[k]) /
                      (finest_gathering * frame.extent()));
    }
    features.layers.push_back(layer);
  }
  return features;
}

}  // namespace residua
