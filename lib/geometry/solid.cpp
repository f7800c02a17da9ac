#include "geometry/solid.hpp"

#include "geometry/simplex.hpp"

namespace residua {
namespace {

/// The root of a quadric's sum of squares, and its gradient times that root.
std::pair<double, Vec3> scaled_radius(const Quadric& quadric, const Vec3& p) {
  double squares = 0;
  Vec3 slope;
  for (std::size_t k = 0; k < quadric.axes.size(); ++k) {
    const double s = dot(p - quadric.centre, quadric.axes[k]) / quadric.radii[k];
    squares += s * s;
    slope = slope + (s / quadric.radii[k]) * quadric.axes[k];
  }
  return {std::sqrt(squares), slope};
}

/// Positive if c is to the left of the line from a to b.
double turn_of(const Vec3& a, const Vec3& b, const Vec3& c) { return cross(b - a, c - a)[2]; }

double twice_area(const std::vector<Vec3>& vertices) {
  double sum = 0;
  for (std::size_t k = 2; k < vertices.size(); ++k) {
    sum += turn_of(vertices[0], vertices[k - 1], vertices[k]);
  }
  return sum;
}

double distance_to_edge(const Vec3& a, const Vec3& b, const Vec3& p) {
  const Simplex edge{.corners = {a, b}};
  return norm(edge.at(edge.nearest(p)) - p);
}

double polygon_level(const std::vector<Vec3>& vertices, const Vec3& p) {
  double least = INFINITY;
  bool is_inside = false;
  for (std::size_t k = 0; k < vertices.size(); ++k) {
    const Vec3& a = vertices[k];
    const Vec3& b = vertices[(k + 1) % vertices.size()];
    least = std::min(least, distance_to_edge(a, b, p));
    // A ray to the right crosses the outline an odd number of times.
    is_inside ^= (a[1] > p[1]) != (b[1] > p[1]) && (turn_of(a, b, p) > 0) == (b[1] > a[1]);
  }
  return is_inside ? -least : least;
}

}  // namespace

double Quadric::level(const Vec3& p) const {
  const auto [radius, slope] = scaled_radius(*this, p);
  return radius == 0 ? -std::ranges::min(radii) : (radius - 1) * radius / norm(slope);
}

Vec3 Quadric::normal(const Vec3& p) const {
  const auto [radius, slope] = scaled_radius(*this, p);
  return radius == 0 ? axes.front() : normalised(slope);
}

Vec3 Quadric::projected(Vec3 p) const {
  for (int step = 0; step < 3; ++step) p = p - level(p) * normal(p);
  return p;
}

Solid Solid::box(const Vec3& lower, const Vec3& upper, int dimension) {
  Solid solid{.kind = Kind::box, .points = {lower, upper}};
  for (int a = 0; a < dimension; ++a) {
    Vec3 along;
    along[a] = 1;
    solid.half_spaces.insert(solid.half_spaces.end(), {{-1 * along, -lower[a]}, {along, upper[a]}});
  }
  return solid;
}

Solid Solid::ellipse(const Vec3& centre, double first, double second, double angle) {
  const Vec3 along{std::cos(angle), std::sin(angle)};
  return {.kind = Kind::ellipse,
          .quadric = Quadric{centre, {along, Vec3{-along[1], along[0]}}, {first, second}}};
}

Solid Solid::polygon(std::vector<Vec3> vertices) {
  if (twice_area(vertices) < 0) std::ranges::reverse(vertices);
  Solid solid{.kind = Kind::polygon, .points = vertices};
  const std::size_t count = vertices.size();
  for (std::size_t k = 0; k < count; ++k) {
    const Vec3& a = vertices[k];
    const Vec3& b = vertices[(k + 1) % count];
    if (turn_of(a, b, vertices[(k + 2) % count]) < 0) {
      solid.half_spaces.clear();
      break;
    }
    const Vec3 normal = normalised(cross(b - a, {0, 0, 1}));
    solid.half_spaces.push_back({normal, dot(normal, a)});
  }
  return solid;
}

Solid Solid::ball(const Vec3& centre, double radius) {
  const std::vector<Vec3> axes{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  return {.kind = Kind::ball, .quadric = Quadric{centre, axes, {radius, radius, radius}}};
}

Solid Solid::cylinder(const Vec3& start, const Vec3& end, double radius) {
  const Vec3 along = normalised(end - start);
  const Vec3 across =
      normalised(cross(along, std::abs(along[0]) < 0.7 ? Vec3{1, 0, 0} : Vec3{0, 1, 0}));
  return {.kind = Kind::cylinder,
          .points = {start, end},
          .quadric = Quadric{start, {across, cross(along, across)}, {radius, radius}},
          .half_spaces = {{-1 * along, -dot(along, start)}, {along, dot(along, end)}}};
}

double Solid::level(const Vec3& p) const {
  if (!quadric && half_spaces.empty()) return polygon_level(points, p);
  double most = quadric ? quadric->level(p) : -HUGE_VAL;
  for (const HalfSpace& half : half_spaces)
    most = std::max(most, dot(half.normal, p) - half.offset);
  return most;
}

bool crosses_itself(const std::vector<Vec3>& vertices) {
  const std::size_t count = vertices.size();
  double extent = 0;
  for (const Vec3& vertex : vertices) extent = std::max(extent, norm(vertex - vertices[0]));
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3& a = vertices[i];
    const Vec3& b = vertices[(i + 1) % count];
    for (std::size_t k = 2; k < count; ++k) {
      const Vec3& c = vertices[(i + k) % count];
      const Vec3& d = vertices[(i + k + 1) % count];
      if (distance_to_edge(a, b, c) <= 1e-9 * extent) return true;
      if (k + 1 < count && turn_of(a, b, c) * turn_of(a, b, d) < 0 &&
          turn_of(c, d, a) * turn_of(c, d, b) < 0) {
        return true;
      }
    }
  }
  return std::abs(twice_area(vertices)) <= 1e-12 * extent * extent;
}

bool BooleanTree::names(int index) const {
  return operands.empty() ? solid == index : operands[0].names(index) || operands[1].names(index);
}

}  // namespace residua
