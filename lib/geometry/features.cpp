#include "geometry/features.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>
#include <numbers>

namespace residua {

Kinks kinks_of(const Mesh& mesh, const FacetNormal& normal, double least_turn) {
  struct End {
    Simplex ridge;
    Vec3 normal;
    Vec3 inwards;  ///< Along the facet, away from the ridge.
    int left_out;
  };
  const int dimension = mesh.dimension();
  const std::vector<Simplex> facets = simplices_of(mesh.nodes, mesh.facets, dimension - 1);
  const auto node = mesh.facets.accessor<int64_t, 2>();
  // A ridge is a facet without one of its corners.
  std::map<std::pair<int64_t, int64_t>, std::vector<End>> ridges;
  for (int64_t i = 0; i < std::ssize(facets); ++i) {
    for (int k = 0; k < dimension; ++k) {
      const int a = (k + 1) % dimension;
      const int b = (k + dimension - 1) % dimension;
      Barycentric middle{};
      middle[a] += 0.5;
      middle[b] += 0.5;
      const Vec3 n = normal(i, middle);
      const Vec3 chord = facets[i].corners[k] - facets[i].at(middle);
      ridges[std::minmax(node[i][a], node[i][b])].push_back(
          {.ridge = {.corners = {facets[i].corners[a], facets[i].corners[b]}},
           .normal = n,
           .inwards = normalised(chord - dot(chord, n) * n),
           .left_out = k});
    }
  }
  Kinks kinks;
  for (const auto& [key, ends] : ridges) {
    if (ends.size() != 2) continue;  // Where the boundary touches itself.
    const double turn = std::acos(std::clamp(dot(ends[0].normal, ends[1].normal), -1.0, 1.0));
    if (turn < least_turn) continue;
    const bool is_re_entrant = dot(ends[0].normal, ends[1].inwards) > 1e-9;
    if (is_re_entrant) kinks.re_entrant.push_back(ends[0].ridge);
    if (dimension == 3) continue;
    // The domain is to the left of the edge that starts here.
    const End& first = ends[ends[0].left_out == 1 ? 0 : 1];
    kinks.corners.push_back({.at = {first.ridge.corners[0][0], first.ridge.corners[0][1]},
                             .start = std::atan2(first.inwards[1], first.inwards[0]),
                             .angle = std::numbers::pi + (is_re_entrant ? turn : -turn)});
  }
  return kinks;
}

std::vector<Hole> holes_of(const Mesh& mesh) {
  const int dimension = mesh.dimension();
  const auto node = mesh.facets.accessor<int64_t, 2>();
  boost::disjoint_sets_with_storage<> pieces(mesh.nodes.size(0));
  for (int64_t i = 0; i < mesh.facets.size(0); ++i) {
    for (int k = 1; k < dimension; ++k) pieces.union_set(node[i][0], node[i][k]);
  }
  // Each facet spans a cone with a node of its piece. Those of a hole have a negative sum.
  struct Cones {
    Vec3 apex;
    double measure = 0;
    Vec3 moment{};
  };
  std::map<std::size_t, Cones> sums;
  const std::vector<Simplex> facets = simplices_of(mesh.nodes, mesh.facets, dimension - 1);
  for (int64_t i = 0; i < std::ssize(facets); ++i) {
    Simplex flat = facets[i];
    flat.is_curved = false;
    Cones& cones = sums.try_emplace(pieces.find_set(node[i][0]), flat.corners[0]).first->second;
    const Vec3 arm = flat.at(flat.centre()) - cones.apex;
    const double measure = dot(arm, flat.normal(flat.centre())) * flat.measure() / dimension;
    cones.measure += measure;
    cones.moment = cones.moment + (measure * dimension / (dimension + 1)) * arm;
  }
  std::vector<Hole> holes;
  for (const auto& [piece, cones] : sums) {
    if (cones.measure >= 0) continue;
    const double unit_ball = std::numbers::pi * (dimension == 2 ? 1 : 4.0 / 3);
    holes.push_back({.centre = cones.apex + (1 / cones.measure) * cones.moment,
                     .radius = std::pow(-cones.measure / unit_ball, 1.0 / dimension)});
  }
  return holes;
}

}  // namespace residua
