#pragma once

#include <optional>
#include <span>
#include <vector>

#include "geometry/simplex.hpp"

namespace residua {

/// Simplices of one dimension, halved again and again across their longest extent. The tree finds
/// what is near a point, and maps the unit cube onto them.
class SimplexTree {
 public:
  struct Hit {
    int64_t simplex = 0;
    Barycentric at{};
    double distance = 0;
  };

  SimplexTree() = default;
  /// `fill_space` if they are cells, and not facets or edges.
  SimplexTree(std::vector<Simplex> simplices, bool fill_space);

  const std::vector<Simplex>& simplices() const { return simplices_; }
  double measure() const { return nodes_.empty() ? 0 : nodes_.front().measure; }

  /// Of facets or edges, the nearest point, if it is within this distance.
  std::optional<Hit> nearest(const Vec3& p, double within = INFINITY) const;
  /// Of cells, the one that p lies deepest in, if any holds it.
  std::optional<Hit> locate(const Vec3& p) const;
  /// Hierarchical sample warping: each halving takes its share of one coordinate's range. So
  /// uniform points become uniform in measure, and stratified ones stay stratified.
  Hit from_cube(Vec3 u) const;

 private:
  /// Its first child follows it. A leaf has none, and holds one simplex.
  struct Node {
    Vec3 lower;
    Vec3 upper;
    double measure = 0;
    int64_t second = 0;
    int64_t simplex = -1;
    int axis = 0;  ///< Of the cube.

    double distance(const Vec3& p) const;
  };

  int64_t build(std::span<int64_t> chosen, const std::vector<Vec3>& centres, int depth);

  std::vector<Simplex> simplices_;
  bool fill_space_ = true;
  std::vector<Node> nodes_;
};

}  // namespace residua
