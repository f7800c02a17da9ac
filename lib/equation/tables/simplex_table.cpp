#include "equation/tables/simplex_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace residua {
namespace {

using Place = std::array<double, 3>;

struct Extent {
  Place lower{};
  Place upper{};

  bool meets(const Extent& other) const {
    for (int k = 0; k < 3; ++k) {
      if (lower[k] > other.upper[k] || other.lower[k] > upper[k]) return false;
    }
    return true;
  }
};

struct Simplex {
  Extent extent{};
  Place origin{};  ///< Its first vertex.
  /// Of the barycentric coordinates of its other vertices.
  std::array<Place, 3> gradients{};
  double value = 0;  ///< At the origin.
  Place slope{};
  double least = 0;
  double most = 0;

  double change(const Place& gradient, const Place& x) const {
    double sum = 0;
    for (int k = 0; k < 3; ++k) sum += gradient[k] * (x[k] - origin[k]);
    return sum;
  }

  /// The least barycentric coordinate, which is negative outside.
  double depth(const Place& x, int axes) const {
    double first = 1;
    double smallest = 1;
    for (int k = 0; k < axes; ++k) {
      const double share = change(gradients[k], x);
      first -= share;
      smallest = std::min(smallest, share);
    }
    return std::min(first, smallest);
  }
};

class SimplexTable : public Table {
 public:
  SimplexTable(TableLabel label, const Tensor& points, const Tensor& values,
               const Tensor& simplices)
      : Table(std::move(label)), count_(static_cast<int>(points.size(1))) {
    const Tensor corners = points.index({simplices});  // [simplices, axes + 1, axes]
    const Tensor heights = values.index({simplices});
    const Tensor inverses = (corners.slice(1, 1) - corners.slice(1, 0, 1)).mT().inverse();
    const auto x = corners.accessor<double, 3>();
    const auto f = heights.accessor<double, 2>();
    const auto g = inverses.accessor<double, 3>();
    for (int64_t s = 0; s < x.size(0); ++s) {
      Simplex& one = simplices_.emplace_back();
      one.value = one.least = one.most = f[s][0];
      for (int k = 0; k < count_; ++k) one.origin[k] = x[s][0][k];
      one.extent = {one.origin, one.origin};
      for (int v = 1; v <= count_; ++v) {
        one.least = std::min(one.least, f[s][v]);
        one.most = std::max(one.most, f[s][v]);
        for (int k = 0; k < count_; ++k) {
          one.extent.lower[k] = std::min(one.extent.lower[k], x[s][v][k]);
          one.extent.upper[k] = std::max(one.extent.upper[k], x[s][v][k]);
          one.gradients[v - 1][k] = g[s][v - 1][k];
          one.slope[k] += (f[s][v] - f[s][0]) * g[s][v - 1][k];
        }
      }
    }
    extents_.resize(simplices_.size());
    build_tree(0, simplices_.size(), 0);
  }

  bool vanishes(const MultiIndex& orders) const override { return total_order(orders) > 1; }

  bool jumps_along(int axis, const MultiIndex& orders) const override {
    return total_order(orders) == 1 && std::ranges::count(label().axes, axis) > 0;
  }

  Tensor values(const Tensor& points, const MultiIndex& orders) const override {
    Tensor results = at::zeros({points.size(0)}, at::kDouble);
    if (vanishes(orders)) return results;
    const auto rows = points.accessor<double, 2>();
    auto* out = results.data_ptr<double>();
    for (int64_t i = 0; i < rows.size(0); ++i) out[i] = value_at(own_place(rows[i]), orders);
    return results;
  }

  std::pair<double, double> bounds(std::span<const double> lower, std::span<const double> upper,
                                   const MultiIndex& orders) const override {
    if (vanishes(orders)) return {0, 0};
    const Extent box{own_place(lower), own_place(upper)};
    double least = value_at(box.lower, orders);
    double most = least;
    if (box.lower == box.upper) return {least, most};
    const int along = derived_axis(orders);
    visit(box, 0, simplices_.size(), [&](const Simplex& one) {
      double from = along < 0 ? one.value : one.slope[along];
      double to = from;
      for (int k = 0; along < 0 && k < count_; ++k) {
        const double a = one.slope[k] * (box.lower[k] - one.origin[k]);
        const double b = one.slope[k] * (box.upper[k] - one.origin[k]);
        from += std::min(a, b);
        to += std::max(a, b);
      }
      if (!may_meet(one, box)) return;
      least = std::min(least, along < 0 ? std::max(from, one.least) : from);
      most = std::max(most, along < 0 ? std::min(to, one.most) : to);
    });
    return {least, most};
  }

 private:
  /// A tree within the array: each range has its root in the middle, and `extents_` there is the
  /// box around the whole range.
  Extent build_tree(std::size_t first, std::size_t last, int axis) {
    const std::size_t root = (first + last) / 2;
    const auto begin = simplices_.begin();
    std::ranges::nth_element(
        begin + first, begin + root, begin + last, {},
        [&](const Simplex& one) { return one.extent.lower[axis] + one.extent.upper[axis]; });
    Extent all = simplices_[root].extent;
    for (const auto& [from, to] : {std::pair(first, root), std::pair(root + 1, last)}) {
      if (from == to) continue;
      const Extent part = build_tree(from, to, (axis + 1) % count_);
      std::ranges::transform(all.lower, part.lower, all.lower.begin(), std::ranges::min);
      std::ranges::transform(all.upper, part.upper, all.upper.begin(), std::ranges::max);
    }
    return extents_[root] = all;
  }

  void visit(const Extent& box, std::size_t first, std::size_t last, const auto& take) const {
    const std::size_t root = (first + last) / 2;
    if (first == last || !extents_[root].meets(box)) return;
    if (simplices_[root].extent.meets(box)) take(simplices_[root]);
    visit(box, first, root, take);
    visit(box, root + 1, last, take);
  }

  /// False if one of its faces has the whole box beyond it.
  bool may_meet(const Simplex& one, const Extent& box) const {
    Place last{};
    for (int v = 0; v <= count_; ++v) {
      const Place gradient = v < count_ ? one.gradients[v] : last;
      Place deepest{};
      for (int k = 0; k < count_; ++k) {
        deepest[k] = gradient[k] > 0 ? box.upper[k] : box.lower[k];
        last[k] -= gradient[k];
      }
      if ((v < count_ ? 0 : 1) + one.change(gradient, deepest) < -1e-12) return false;
    }
    return true;
  }

  Place own_place(const auto& point) const {
    const Extent& all = extents_[simplices_.size() / 2];
    Place x{};
    for (int k = 0; k < count_; ++k) {
      x[k] = std::clamp(point[label().axes[k]], all.lower[k], all.upper[k]);
    }
    return x;
  }

  /// Which of its own axes a first derivative is along, or -1.
  int derived_axis(const MultiIndex& orders) const {
    for (int k = 0; k < count_; ++k) {
      if (orders[label().axes[k]] > 0) return k;
    }
    return -1;
  }

  double value_at(const Place& x, const MultiIndex& orders) const {
    const Simplex* best = &simplices_.front();
    double deepest = -INFINITY;
    const auto consider = [&](const Simplex& one) {
      if (const double depth = one.depth(x, count_); depth > deepest) {
        deepest = depth;
        best = &one;
      }
    };
    if (!std::isfinite(x[0] + x[1] + x[2])) return NAN;
    visit({x, x}, 0, simplices_.size(), consider);
    if (deepest == -INFINITY) std::ranges::for_each(simplices_, consider);
    if (const int along = derived_axis(orders); along >= 0) return best->slope[along];
    return std::clamp(best->value + best->change(best->slope, x), best->least, best->most);
  }

  int count_;
  std::vector<Simplex> simplices_;
  std::vector<Extent> extents_;
};

}  // namespace

std::shared_ptr<const Table> simplex_table(TableLabel label, const Tensor& points,
                                           const Tensor& values, const Tensor& simplices) {
  return std::make_shared<const SimplexTable>(std::move(label), points, values, simplices);
}

}  // namespace residua
