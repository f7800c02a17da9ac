#include "geometry/simplex.hpp"

#include <algorithm>

namespace residua {
namespace {

constexpr std::array<double, 4> reference_measures{1, 1, 1.0 / 2, 1.0 / 6};
/// Newton's steps on a curved simplex.
constexpr int curved_steps = 6;

/// The share of the way from a to b that is nearest to p.
double nearest_share(const Vec3& a, const Vec3& b, const Vec3& p) {
  const double squared = dot(b - a, b - a);
  return squared > 0 ? std::clamp(dot(p - a, b - a) / squared, 0.0, 1.0) : 0;
}

/// The coordinates of a displacement in these tangents, by least squares.
Barycentric in_tangents(const std::array<Vec3, 3>& t, int dimension, const Vec3& d) {
  const Vec3 third = dimension == 3 ? t[2] : cross(t[0], t[1]);
  const double volume = dot(cross(t[0], t[1]), third);
  Barycentric l{0, dot(cross(d, t[1]), third) / volume, dot(cross(t[0], d), third) / volume,
                dimension == 3 ? dot(cross(t[0], t[1]), d) / volume : 0};
  l[0] = 1 - l[1] - l[2] - l[3];
  return l;
}

Barycentric nearest_if_straight(const Vec3& origin, const std::array<Vec3, 3>& t, int dimension,
                                const Vec3& p) {
  if (dimension == 2) {
    const Barycentric l = in_tangents(t, 2, p - origin);
    if (l[0] >= 0 && l[1] >= 0 && l[2] >= 0) return l;
  }
  const std::array corners{origin, origin + t[0], origin + t[1]};
  Barycentric best{1};
  double least = INFINITY;
  for (int e = 0; e < edge_count(dimension); ++e) {
    const auto [a, b] = simplex_edges[e];
    const double s = nearest_share(corners[a], corners[b], p);
    const Vec3 gap = corners[a] + s * (corners[b] - corners[a]) - p;
    if (dot(gap, gap) >= least) continue;
    least = dot(gap, gap);
    best = {};
    best[a] = 1 - s;
    best[b] = s;
  }
  return best;
}

}  // namespace

Vec3 Simplex::at(const Barycentric& l) const {
  // From the first corner, so that a coordinate which all share is kept to the bit.
  Vec3 offset;
  for (int k = 1; k <= dimension; ++k) offset = offset + l[k] * (corners[k] - corners[0]);
  for (int e = 0; is_curved && e < edge_count(dimension); ++e) {
    offset = offset + 4 * l[simplex_edges[e][0]] * l[simplex_edges[e][1]] * bulges[e];
  }
  return corners[0] + offset;
}

Barycentric Simplex::centre() const {
  Barycentric l{};
  std::fill_n(l.begin(), dimension + 1, 1.0 / (dimension + 1));
  return l;
}

Barycentric Simplex::node(int k) const {
  Barycentric l{};
  if (k <= dimension) {
    l[k] = 1;
  } else {
    for (const int corner : simplex_edges[k - dimension - 1]) l[corner] = 0.5;
  }
  return l;
}

std::array<Vec3, 3> Simplex::tangents(const Barycentric& l) const {
  std::array<Vec3, 4> slopes = corners;
  for (int e = 0; is_curved && e < edge_count(dimension); ++e) {
    const auto [a, b] = simplex_edges[e];
    slopes[a] = slopes[a] + 4 * l[b] * bulges[e];
    slopes[b] = slopes[b] + 4 * l[a] * bulges[e];
  }
  std::array<Vec3, 3> t{};
  for (int k = 0; k < dimension; ++k) t[k] = slopes[k + 1] - slopes[0];
  return t;
}

double Simplex::density(const Barycentric& l) const {
  if (dimension == 3) return std::abs(signed_density(l));
  const std::array<Vec3, 3> t = tangents(l);
  return reference_measures[dimension] * norm(dimension == 1 ? t[0] : cross(t[0], t[1]));
}

double Simplex::signed_density(const Barycentric& l) const {
  const std::array<Vec3, 3> t = tangents(l);
  const Vec3 area = cross(t[0], t[1]);
  return reference_measures[dimension] * (dimension == 2 ? area[2] : dot(area, t[2]));
}

double Simplex::measure() const {
  if (!is_curved) return density(centre());
  // The rule of second degree with a point towards each corner.
  const double far = (1 - 1 / std::sqrt(dimension + 2.0)) / (dimension + 1);
  double sum = 0;
  for (int k = 0; k <= dimension; ++k) {
    Barycentric l{};
    std::fill_n(l.begin(), dimension + 1, far);
    l[k] = 1 - dimension * far;
    sum += density(l);
  }
  return sum / (dimension + 1);
}

double Simplex::diameter() const {
  double longest = 0;
  for (int e = 0; e < edge_count(dimension); ++e) {
    longest = std::max(longest, norm(corners[simplex_edges[e][0]] - corners[simplex_edges[e][1]]));
  }
  return longest;
}

Vec3 Simplex::normal(const Barycentric& l) const {
  const std::array<Vec3, 3> t = tangents(l);
  return normalised(cross(t[0], dimension == 1 ? Vec3{0, 0, 1} : t[1]));
}

Barycentric Simplex::nearest(const Vec3& p) const {
  Barycentric l = centre();
  for (int step = 0; step < (is_curved ? curved_steps : 1); ++step) {
    const std::array<Vec3, 3> t = tangents(l);
    const Vec3 origin = is_curved ? at(l) - l[1] * t[0] - l[2] * t[1] : corners[0];
    l = nearest_if_straight(origin, t, dimension, p);
  }
  return l;
}

Barycentric Simplex::inverse(const Vec3& p) const {
  Barycentric l = centre();
  for (int step = 0; step < (is_curved ? curved_steps : 1); ++step) {
    const Barycentric change = in_tangents(tangents(l), dimension, p - at(l));
    for (int k = 1; k <= dimension; ++k) l[k] += change[k];
    l[0] = 1 - l[1] - l[2] - l[3];
    if (std::ranges::min(l) < -1) break;  // Far outside, where F may fold.
  }
  return l;
}

Barycentric Simplex::from_cube(const Vec3& u) const {
  Barycentric l{};
  double left = 1;
  for (int k = 0; k < dimension; ++k) {
    const int free = dimension - k;
    const double kept = free == 1 ? u[k] : free == 2 ? std::sqrt(u[k]) : std::cbrt(u[k]);
    l[k] = left * (1 - kept);
    left *= kept;
  }
  l[dimension] = left;
  return l;
}

std::vector<Simplex> simplices_of(const Tensor& nodes, const Tensor& rows, int dimension) {
  const std::vector<Vec3> points = vectors_in(nodes);
  const auto row = rows.accessor<int64_t, 2>();
  const bool has_middles = rows.size(1) > dimension + 1;
  std::vector<Simplex> simplices(rows.size(0), {.dimension = dimension});
  for (int64_t i = 0; i < rows.size(0); ++i) {
    Simplex& simplex = simplices[i];
    for (int k = 0; k <= dimension; ++k) simplex.corners[k] = points[row[i][k]];
    for (int e = 0; has_middles && e < edge_count(dimension); ++e) {
      const Vec3& a = simplex.corners[simplex_edges[e][0]];
      const Vec3& b = simplex.corners[simplex_edges[e][1]];
      const Vec3 bulge = points[row[i][dimension + 1 + e]] - 0.5 * (a + b);
      if (norm(bulge) <= 1e-9 * norm(b - a)) continue;
      simplex.bulges[e] = bulge;
      simplex.is_curved = true;
    }
  }
  return simplices;
}

}  // namespace residua
