#include "pinn/gauss_newton/point_source.hpp"

#include <algorithm>

#include "equation/probe.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

double admitted_share(const Locus& locus, Tensor points) {
  return locus.admit(points).to(at::kDouble).mean().item<double>();
}

/// A small region is easier to hit from its own box than from the whole domain.
bool is_better_mapped(const Place& place, const Locus* locus) {
  if (!place.geometry() || !locus || place.is_on_parts()) return place.geometry() != nullptr;
  return !locus->is_interface() &&
         admitted_share(*locus, place.probes()) >
             admitted_share(*locus, probe_points(locus->axes(), place.sides()));
}

}  // namespace

PointSource::PointSource(const Place& place, const std::shared_ptr<const Locus>& locus,
                         const std::vector<ThinLayer>& layers)
    : PointSource(place, locus, layers, is_better_mapped(place, locus.get())) {}

PointSource::PointSource(const Place& place, std::shared_ptr<const Locus> locus,
                         const std::vector<ThinLayer>& layers, bool is_mapped)
    : density(locus && !is_mapped ? locus->axes() : place.axes(), place.faces()),
      place_(place),
      is_mapped_(is_mapped),
      locus_(std::move(locus)),
      layers_(place.is_on_parts() ? std::vector<ThinLayer>() : layers,
              locus_ ? locus_->axes() : place.axes(), place.sides()),
      probes_(place.probes()) {
  const std::vector<Side>& sides = place.sides();
  if (!place.is_box()) {
    const std::vector<Axis>& axes = locus_ && !is_mapped ? locus_->axes() : place.axes();
    Tensor points = probe_points(axes, place.faces());
    if (is_mapped) points = place.mapped(points);
    admitted_ = admit(points).to(at::kDouble).mean().item<double>();
    if (!locus_) return;
    share_ = admitted_share(*locus_, probes_);
    const Tensor own = locus_->probes_of(place);
    if (own.size(0) > 0) probes_ = own;
    return;
  }
  if (!locus_) return;
  std::vector<Tensor> by_side;
  by_side.reserve(sides.size());
  for (const Side& side : sides) by_side.push_back(locus_->probes({side}));
  const Tensor own = sides.empty() ? locus_->probes() : at::cat(by_side);
  admitted_ = own.size(0) / (probes_.size(0) * std::max<double>(1, sides.size()));
  share_ =
      admitted_ * (lengths_of(locus_->axes()) / lengths_of(place.axes())).prod().item<double>();
  probes_ = own.index_select(0, RandomStream(0).permutation(own.size(0)));
}

PointSource::Sample PointSource::draw_in_box(int64_t count, const RandomStream& random) const {
  Sample sample{density.draw(count, random)};
  if (layers_.is_idle() && !is_mapped_) return sample;
  sample.origins = sample.points;
  if (is_mapped_) sample.points = place_.mapped(sample.points);
  if (!layers_.is_idle()) sample.volumes *= layers_.gather(sample.points, random.child("layers"));
  return sample;
}

Tensor PointSource::admit(Tensor& points) const {
  if (locus_) {
    const Tensor is_own = locus_->admit(points);
    return is_own & place_.admits(points);
  }
  const Geometry* geometry = place_.geometry();
  if (!geometry || layers_.is_idle()) return place_.admits(points);
  return place_.admits(points) & geometry->contains(geometry->coordinates_of(points));
}

PointSource::Sample PointSource::draw(int64_t count, const RandomStream& random) const {
  constexpr int64_t most_surplus = 64;
  const bool keeps_all = !place_.has_where() && (!is_mapped_ || layers_.is_idle());
  if (!locus_ && keeps_all) return draw_in_box(count, random);
  // With one axis, a side or an interface is a point.
  if (admitted_ == 1 && place_.axes().size() == 1 && count <= 2) return draw_in_box(count, random);
  auto surplus = std::min(1.2 / admitted_, 1.0 * most_surplus);
  for (int attempt = 0;; ++attempt, surplus *= 2) {
    Sample all = draw_in_box(std::llround(surplus * count), random.child(attempt));
    if (!all.origins.defined()) all.origins = all.points;
    const Tensor kept = admit(all.points).nonzero().flatten();
    if (kept.size(0) < count && 2 * surplus <= most_surplus) continue;
    // A few points that each stand for many would be fitted, and nothing between them.
    if (kept.size(0) == 0 || (place_.has_where() && 4 * kept.size(0) < count)) {
      const Tensor points = probes_.index_select(0, at::arange(count) % probes_.size(0));
      return {{points, at::ones({count}, at::kDouble)},
              is_mapped_ ? all.origins.narrow(0, 0, count) : points};
    }
    const Tensor chosen = kept.take((at::arange(count) * kept.size(0)).floor_divide(count));
    const Tensor volumes = all.volumes.take(chosen);
    return {{all.points.index_select(0, chosen), volumes / volumes.mean()},
            all.origins.index_select(0, chosen)};
  }
}

}  // namespace residua
