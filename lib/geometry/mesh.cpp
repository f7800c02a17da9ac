#include "geometry/mesh.hpp"

#include <boost/math/special_functions/legendre.hpp>

#include <algorithm>
#include <map>

#include "geometry/simplex.hpp"
#include "geometry/topology.hpp"

namespace residua {
namespace {

/// Points of a simplex with weights that add up to 1.
using SimplexRule = std::vector<std::pair<Barycentric, double>>;

/// The product of Gauss-Legendre rules on the cube, collapsed onto the simplex.
SimplexRule collapsed_rule(int dimension, int count) {
  std::vector<std::pair<double, double>> line;
  for (const double x : boost::math::legendre_p_zeros<double>(count)) {
    const double weight = 1 / ((1 - x * x) * std::pow(boost::math::legendre_p_prime(count, x), 2));
    line.emplace_back((1 + x) / 2, weight);
    if (x != 0) line.emplace_back((1 - x) / 2, weight);
  }
  SimplexRule rule{{{1}, 1}};
  for (int d = 1; d <= dimension; ++d) {
    for (const auto& [base, base_weight] : std::exchange(rule, {})) {
      for (const auto& [s, weight] : line) {
        Barycentric l = base;
        for (double& share : l) share *= 1 - s;
        l[d] = s;
        rule.emplace_back(l, base_weight * weight * d * std::pow(1 - s, d - 1));
      }
    }
  }
  return rule;
}

Quadrature quadrature_on(const Mesh& mesh, const Tensor& rows, int dimension, int count) {
  const SimplexRule rule = collapsed_rule(dimension, count);
  const bool has_normals = dimension < mesh.dimension();
  std::vector<Vec3> points;
  std::vector<Vec3> normals;
  std::vector<double> weights;
  for (const Simplex& simplex : simplices_of(mesh.nodes, rows, dimension)) {
    for (const auto& [l, weight] : rule) {
      points.push_back(simplex.at(l));
      weights.push_back(weight * simplex.density(l));
      if (has_normals) normals.push_back(simplex.normal(l));
    }
  }
  return {.points = rows_from(points, mesh.dimension()),
          .weights = at::tensor(weights),
          .normals = has_normals ? rows_from(normals, mesh.dimension()) : Tensor()};
}

/// By dimension, the corners of a simplex's children among its nodes.
const std::vector<std::vector<int64_t>> child_corners{
    {}, {0, 2, 2, 1}, {0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5}, {0, 4, 6, 7, 4, 1, 5, 8, 6, 5, 2,
                                                             9, 7, 8, 9, 3, 6, 8, 4, 5, 6, 8,
                                                             5, 9, 6, 8, 9, 7, 6, 8, 7, 4}};

Tensor children_of(const Tensor& rows, int dimension) {
  const Tensor corners = rows.index_select(1, at::tensor(child_corners[dimension]));
  return corners.view({rows.size(0) << dimension, dimension + 1});
}

/// Raises cells from order 1 to 2. `middle(cell, a, b)` is the new node between two corners.
void add_middles(Mesh& mesh, const auto& middle) {
  const int dimension = mesh.dimension();
  const auto corner = mesh.cells.accessor<int64_t, 2>();
  std::vector<Vec3> nodes = vectors_in(mesh.nodes);
  std::map<std::pair<int64_t, int64_t>, int64_t> numbers;
  std::vector<int64_t> middles;
  for (int64_t i = 0; i < mesh.cells.size(0); ++i) {
    for (int e = 0; e < edge_count(dimension); ++e) {
      const auto [a, b] = simplex_edges[e];
      const auto [entry, is_new] =
          numbers.try_emplace(std::minmax(corner[i][a], corner[i][b]), nodes.size());
      if (is_new) nodes.push_back(middle(i, a, b));
      middles.push_back(entry->second);
    }
  }
  mesh.order = 2;
  mesh.nodes = rows_from(nodes, dimension);
  mesh.cells = at::cat({mesh.cells, at::tensor(middles).view({-1, edge_count(dimension)})}, 1);
}

}  // namespace

Quadrature cell_quadrature(const Mesh& mesh, const Tensor& cells, int count) {
  return quadrature_on(mesh, mesh.cells.index_select(0, cells), mesh.dimension(), count);
}

Quadrature facet_quadrature(const Mesh& mesh, const Tensor& facets, int count) {
  return quadrature_on(mesh, mesh.facets.index_select(0, facets), mesh.dimension() - 1, count);
}

Mesh with_order(const Mesh& mesh, int order) {
  if (order == mesh.order) return mesh;
  const int dimension = mesh.dimension();
  Mesh other{.nodes = mesh.nodes,
             .cells = mesh.cells.narrow(1, 0, dimension + 1).contiguous(),
             .region_cells = mesh.region_cells};
  if (order == 2) {
    const std::vector<Simplex> cells = simplices_of(mesh.nodes, mesh.cells, dimension);
    add_middles(other, [&](int64_t i, int a, int b) {
      return 0.5 * (cells[i].corners[a] + cells[i].corners[b]);
    });
  }
  std::vector<Tensor> parts;
  parts.reserve(mesh.part_facets.size());
  for (const Tensor& part : mesh.part_facets) parts.push_back(mesh.facets.index_select(0, part));
  return assembled(std::move(other), parts);
}

Mesh subdivided(const Mesh& mesh) {
  const int dimension = mesh.dimension();
  const int64_t children = 1 << dimension;
  const Mesh coarse = with_order(mesh, 2);
  Mesh fine{.nodes = coarse.nodes, .cells = children_of(coarse.cells, dimension)};
  for (const Tensor& region : coarse.region_cells) {
    fine.region_cells.push_back((children * region.unsqueeze(1) + at::arange(children)).flatten());
  }
  if (mesh.order == 2) {
    const std::vector<Simplex> parents = simplices_of(coarse.nodes, coarse.cells, dimension);
    add_middles(fine, [&](int64_t i, int a, int b) {
      const Simplex& parent = parents[i / children];
      const int64_t* corners = &child_corners[dimension][i % children * (dimension + 1)];
      Barycentric l = parent.node(static_cast<int>(corners[a]));
      const Barycentric other = parent.node(static_cast<int>(corners[b]));
      std::ranges::transform(l, other, l.begin(), [](double p, double q) { return (p + q) / 2; });
      return parent.at(l);
    });
  }
  std::vector<Tensor> parts;
  parts.reserve(coarse.part_facets.size());
  for (const Tensor& part : coarse.part_facets) {
    parts.push_back(children_of(coarse.facets.index_select(0, part), dimension - 1));
  }
  return assembled(std::move(fine), parts);
}

}  // namespace residua
