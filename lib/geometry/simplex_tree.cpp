#include "geometry/simplex_tree.hpp"

#include <algorithm>
#include <numeric>

namespace residua {
namespace {

void widen(Vec3& lower, Vec3& upper, const Vec3& p) {
  for (int a = 0; a < 3; ++a) {
    lower[a] = std::min(lower[a], p[a]);
    upper[a] = std::max(upper[a], p[a]);
  }
}

}  // namespace

double SimplexTree::Node::distance(const Vec3& p) const {
  Vec3 gap;
  for (int a = 0; a < 3; ++a) gap[a] = std::max({lower[a] - p[a], p[a] - upper[a], 0.0});
  return norm(gap);
}

SimplexTree::SimplexTree(std::vector<Simplex> simplices, bool fill_space)
    : simplices_(std::move(simplices)), fill_space_(fill_space) {
  if (simplices_.empty()) return;
  std::vector<Vec3> centres;
  centres.reserve(simplices_.size());
  for (const Simplex& simplex : simplices_) centres.push_back(simplex.at(simplex.centre()));
  std::vector<int64_t> all(simplices_.size());
  std::iota(all.begin(), all.end(), 0);
  nodes_.reserve(2 * all.size());
  build(all, centres, 0);
}

int64_t SimplexTree::build(std::span<int64_t> chosen, const std::vector<Vec3>& centres, int depth) {
  const int64_t index = std::ssize(nodes_);
  const Simplex& first = simplices_[chosen.front()];
  Node node{.lower = centres[chosen.front()], .upper = centres[chosen.front()]};
  nodes_.emplace_back();
  if (chosen.size() == 1) {
    // It lies within the hull of its Bezier points.
    for (int e = 0; e < edge_count(first.dimension); ++e) {
      const Vec3& a = first.corners[simplex_edges[e][0]];
      const Vec3& b = first.corners[simplex_edges[e][1]];
      for (const Vec3& p : {a, b, 0.5 * (a + b) + 2 * first.bulges[e]}) {
        widen(node.lower, node.upper, p);
      }
    }
    node.measure = first.measure();
    node.simplex = chosen.front();
    nodes_[index] = node;
    return index;
  }
  for (const int64_t k : chosen) widen(node.lower, node.upper, centres[k]);
  const Vec3 extent = node.upper - node.lower;
  const auto across = static_cast<int>(std::ranges::max_element(extent) - extent.begin());
  const std::size_t half = chosen.size() / 2;
  std::ranges::nth_element(chosen, chosen.begin() + half, {},
                           [&](int64_t k) { return std::pair(centres[k][across], k); });
  node.axis = fill_space_ ? across : depth % first.dimension;
  build(chosen.first(half), centres, depth + 1);
  node.second = build(chosen.subspan(half), centres, depth + 1);
  for (const int64_t child : {index + 1, node.second}) {
    widen(node.lower, node.upper, nodes_[child].lower);
    widen(node.lower, node.upper, nodes_[child].upper);
    node.measure += nodes_[child].measure;
  }
  nodes_[index] = node;
  return index;
}

std::optional<SimplexTree::Hit> SimplexTree::nearest(const Vec3& p, double within) const {
  std::optional<Hit> best;
  const auto search = [&](const auto& self, int64_t index) -> void {
    const Node& node = nodes_[index];
    if (!(node.distance(p) < within)) return;
    if (node.simplex >= 0) {
      const Barycentric l = simplices_[node.simplex].nearest(p);
      const double distance = norm(simplices_[node.simplex].at(l) - p);
      if (distance < within) best = Hit{node.simplex, l, within = distance};
      return;
    }
    const bool is_first_nearer = nodes_[index + 1].distance(p) <= nodes_[node.second].distance(p);
    self(self, is_first_nearer ? index + 1 : node.second);
    self(self, is_first_nearer ? node.second : index + 1);
  };
  if (!nodes_.empty()) search(search, 0);
  return best;
}

std::optional<SimplexTree::Hit> SimplexTree::locate(const Vec3& p) const {
  std::optional<Hit> best;
  double deepest = -1e-9;
  const auto search = [&](const auto& self, int64_t index) -> void {
    const Node& node = nodes_[index];
    if (deepest > 0 || node.distance(p) != 0) return;
    if (node.simplex < 0) {
      self(self, index + 1);
      return self(self, node.second);
    }
    const Simplex& cell = simplices_[node.simplex];
    const Barycentric l = cell.inverse(p);
    const double depth = *std::min_element(l.begin(), l.begin() + cell.dimension + 1);
    if (!(depth > deepest)) return;
    deepest = depth;
    best = Hit{node.simplex, l};
  };
  if (!nodes_.empty()) search(search, 0);
  return best;
}

SimplexTree::Hit SimplexTree::from_cube(Vec3 u) const {
  int64_t index = 0;
  while (nodes_.at(index).simplex < 0) {
    const Node& node = nodes_[index];
    const double share = nodes_[index + 1].measure / node.measure;
    double& x = u[node.axis];
    const bool is_first = x < share;
    x = std::clamp(is_first ? x / share : (x - share) / (1 - share), 0.0, 1.0);
    index = is_first ? index + 1 : node.second;
  }
  const int64_t simplex = nodes_[index].simplex;
  // Never on an edge, where a normal or a condition may be that of another side.
  for (double& x : u) x = std::clamp(x, 1e-6, 1 - 1e-6);
  return {simplex, simplices_[simplex].from_cube(u)};
}

}  // namespace residua
