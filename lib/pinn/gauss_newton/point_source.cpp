#include "pinn/gauss_newton/point_source.hpp"

#include <algorithm>

#include "equation/probe.hpp"

namespace residua {

PointSource::PointSource(const std::vector<Axis>& axes, const std::vector<Side>& sides,
                         std::shared_ptr<const Locus> locus, const std::vector<ThinLayer>& layers)
    : density(locus ? locus->axes() : axes, sides),
      locus_(std::move(locus)),
      layers_(layers, locus_ ? locus_->axes() : axes, sides),
      probes_(probe_points(axes, sides)) {
  if (!locus_) return;
  std::vector<Tensor> by_side;
  by_side.reserve(sides.size());
  for (const Side& side : sides) by_side.push_back(locus_->probes({side}));
  const Tensor own = sides.empty() ? locus_->probes() : at::cat(by_side);
  admitted_ = own.size(0) / (probes_.size(0) * std::max<double>(1, sides.size()));
  share_ = admitted_ * (lengths_of(locus_->axes()) / lengths_of(axes)).prod().item<double>();
  probes_ = own.index_select(0, RandomStream(0).permutation(own.size(0)));
}

PointSource::Sample PointSource::draw_in_box(int64_t count, const RandomStream& random) const {
  Sample sample{density.draw(count, random)};
  if (layers_.is_idle()) return sample;
  sample.origins = sample.points;
  sample.volumes *= layers_.gather(sample.points, random.child("layers"));
  return sample;
}

PointSource::Sample PointSource::draw(int64_t count, const RandomStream& random) const {
  constexpr int64_t most_surplus = 64;
  if (!locus_) return draw_in_box(count, random);
  // With one axis, a side or an interface is a point.
  if (admitted_ == 1 && locus_->axes().size() == 1 && count <= 2) return draw_in_box(count, random);
  auto surplus = std::min(1.2 / admitted_, 1.0 * most_surplus);
  for (int attempt = 0;; ++attempt, surplus *= 2) {
    Sample all = draw_in_box(std::llround(surplus * count), random.child(attempt));
    if (!all.origins.defined()) all.origins = all.points;
    const Tensor kept = locus_->admit(all.points).nonzero().flatten();
    if (kept.size(0) < count && 2 * surplus <= most_surplus) continue;
    if (kept.size(0) == 0) {
      const Tensor points = probes_.index_select(0, at::arange(count) % probes_.size(0));
      return {{points, at::ones({count}, at::kDouble)}, points};
    }
    const Tensor chosen = kept.take((at::arange(count) * kept.size(0)).floor_divide(count));
    const Tensor volumes = all.volumes.take(chosen);
    return {{all.points.index_select(0, chosen), volumes / volumes.mean()},
            all.origins.index_select(0, chosen)};
  }
}

}  // namespace residua
