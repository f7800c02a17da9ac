#include "equation/tables/grid_table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

namespace residua {
namespace {

class GridTable : public Table {
 public:
  GridTable(TableLabel label, Spline spline)
      : Table(std::move(label)), spline_(std::move(spline)) {}

  bool vanishes(const MultiIndex& orders) const override {
    for (int k = 0; k < count(); ++k) {
      if (degree_of(orders, k) < 0) return true;
    }
    return false;
  }

  Tensor values(const Tensor& points, const MultiIndex& orders) const override {
    Tensor results = at::zeros({points.size(0)}, at::kDouble);
    if (vanishes(orders)) return results;
    const Spline& spline = derivative(orders);
    const auto rows = points.accessor<double, 2>();
    auto* out = results.data_ptr<double>();
    Point point{};
    for (int64_t i = 0; i < rows.size(0); ++i) {
      for (int k = 0; k < count(); ++k) point[k] = rows[i][label().axes[k]];
      out[i] = spline(point);
    }
    return results;
  }

  std::pair<double, double> bounds(std::span<const double> lower, std::span<const double> upper,
                                   const MultiIndex& orders) const override {
    if (vanishes(orders)) return {0, 0};
    Point from{};
    Point to{};
    Point middle{};
    for (int k = 0; k < count(); ++k) {
      from[k] = lower[label().axes[k]];
      to[k] = upper[label().axes[k]];
      middle[k] = from[k] + (to[k] - from[k]) / 2;
    }
    const Spline& spline = derivative(orders);
    const auto [least, most] = spline.hull(from, to);
    // The hull stops shrinking at one piece, and the mean value theorem does not.
    double radius = 0;
    for (int k = 0; k < count(); ++k) {
      const SplineBasis& basis = spline.bases()[k];
      if (from[k] == to[k]) continue;
      if (basis.degree == 0) {
        if (basis.first_at(from[k]) != basis.first_at(to[k])) return {least, most};
        continue;
      }
      MultiIndex raised = orders;
      ++raised[label().axes[k]];
      const auto [down, up] = derivative(raised).hull(from, to);
      radius += std::max(-down, up) * (to[k] - from[k]) / 2;
    }
    const double centre = spline(middle);
    return {std::min(centre, std::max(least, centre - radius)),
            std::max(centre, std::min(most, centre + radius))};
  }

  bool jumps_along(int axis, const MultiIndex& orders) const override {
    const auto k = static_cast<int>(std::ranges::find(label().axes, axis) - label().axes.begin());
    return k < count() && !vanishes(orders) && degree_of(orders, k) == 0 &&
           planes_of(derivative(orders), k).size() > 2;
  }

  std::optional<Cells> cells() const override {
    const int degree = std::ranges::max(spline_.bases(), {}, &SplineBasis::degree).degree;
    if (degree > 1) return std::nullopt;
    Cells found{.is_constant = degree == 0};
    for (int k = 0; k < count(); ++k) {
      found.planes.push_back(planes_of(degree == 0 ? spline_ : spline_.derivative(k), k));
    }
    return found;
  }

 private:
  using Point = std::array<double, max_axes>;

  int count() const { return static_cast<int>(label().axes.size()); }

  int degree_of(const MultiIndex& orders, int k) const {
    return spline_.bases()[k].degree - orders[label().axes[k]];
  }

  /// The ends of an axis of degree zero, and the knots between where the spline changes.
  static std::vector<double> planes_of(const Spline& spline, int k) {
    const std::vector<double>& knots = spline.bases()[k].knots;
    const Tensor rows = spline.coefficients().movedim(k, 0).reshape({std::ssize(knots) - 1, -1});
    const Tensor sizes = rows.abs().amax(1);
    const Tensor differs = (rows.slice(0, 1) - rows.slice(0, 0, -1)).abs().amax(1) >
                           1e-9 * (sizes.slice(0, 1) + sizes.slice(0, 0, -1));
    std::vector<double> planes{knots.front()};
    for (int64_t i = 0; i < differs.numel(); ++i) {
      if (differs.const_data_ptr<bool>()[i]) planes.push_back(knots[i + 1]);
    }
    planes.push_back(knots.back());
    return planes;
  }

  const Spline& derivative(const MultiIndex& orders) const {
    const std::scoped_lock held(lock_);
    if (const auto found = derived_.find(orders); found != derived_.end()) return found->second;
    Spline derived = spline_;
    for (int k = 0; k < count(); ++k) {
      for (int n = 0; n < orders[label().axes[k]]; ++n) derived = derived.derivative(k);
    }
    return derived_.emplace(orders, std::move(derived)).first->second;
  }

  Spline spline_;
  mutable std::mutex lock_;
  mutable std::map<MultiIndex, Spline> derived_;
};

}  // namespace

std::shared_ptr<const Table> grid_table(TableLabel label, Spline spline) {
  return std::make_shared<const GridTable>(std::move(label), std::move(spline));
}

}  // namespace residua
