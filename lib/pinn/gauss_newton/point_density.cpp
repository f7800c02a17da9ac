#include "pinn/gauss_newton/point_density.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "equation/axes.hpp"
#include "pinn/sampling.hpp"

namespace residua {
namespace {

constexpr int64_t bins = 32;
/// Of the density that is aimed at, and of the way there that one adaptation goes.
constexpr double uniform_share = 0.3;
constexpr double pace = 0.15;

}  // namespace

PointDensity::PointDensity(std::vector<Axis> axes, std::vector<Side> sides)
    : axes_(std::move(axes)),
      sides_(std::move(sides)),
      edges_(at::linspace(0, 1, bins + 1, at::kDouble).repeat({std::ssize(axes_), 1})) {}

PointDensity::Sample PointDensity::draw(int64_t count, const RandomStream& random) const {
  Sample sample{
      .points = draw_stratified_points(std::vector<Axis>(axes_.size()), sides_, count, random),
      .volumes = at::ones({count}, at::kDouble)};
  auto* point = sample.points.data_ptr<double>();
  for (double& volume : std::span(sample.volumes.data_ptr<double>(), count)) {
    const double* edges = edges_.const_data_ptr<double>();
    for (const Axis& axis : axes_) {
      double& x = *point++;
      if (x > 0 && x < 1) {  // Not on a side.
        const auto bin = static_cast<int64_t>(x * bins);
        const double width = edges[bin + 1] - edges[bin];
        x = edges[bin] + (x * bins - bin) * width;
        volume *= bins * width;
      }
      x = x == 1 ? axis.max : position_along(axis, x);
      edges += bins + 1;
    }
  }
  return sample;
}

void PointDensity::adapt(std::span<const double> points, std::span<const double> masses) {
  for (std::size_t a = 0; a < axes_.size(); ++a) {
    const std::span edges(edges_.data_ptr<double>() + a * (bins + 1), bins + 1);
    const Axis& axis = axes_[a];
    std::array<double, bins> shares{};
    for (std::size_t i = 0; i < masses.size(); ++i) {
      const double x = points[i * axes_.size() + a];
      if (x <= axis.min || x >= axis.max) continue;
      const auto above = std::ranges::upper_bound(edges.subspan(1, bins - 1), share_along(axis, x));
      shares[above - edges.begin() - 1] += masses[i];
    }
    const double total = std::reduce(shares.begin(), shares.end());
    if (!std::isnormal(total)) continue;
    for (int64_t b = 0; b < bins; ++b) {
      const double wanted = std::lerp(shares[b] / total, edges[b + 1] - edges[b], uniform_share);
      shares[b] = std::lerp(1.0 / bins, wanted, pace);
    }
    // New edges cut the shares into equal parts.
    const std::vector<double> before(edges.begin(), edges.end());
    double passed = 0;
    for (int64_t k = 1, b = 0; k < bins; ++k) {
      const double mark = static_cast<double>(k) / bins;
      while (b + 1 < bins && passed + shares[b] < mark) passed += shares[b++];
      edges[k] = std::lerp(before[b], before[b + 1], (mark - passed) / shares[b]);
    }
  }
}

}  // namespace residua
