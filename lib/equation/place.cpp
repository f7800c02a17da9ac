#include "equation/place.hpp"

#include "equation/domain.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// A `where` that admits none of so many points holds nowhere.
constexpr int64_t most_candidates = 1 << 16;

Tensor with_coordinates(const Tensor& points, const Geometry& geometry, const Tensor& own) {
  return points.index_copy(1, at::tensor(geometry.frame().axes).to(at::kLong), own);
}

}  // namespace

Place::Place(std::vector<Axis> axes, std::shared_ptr<const Geometry> geometry,
             std::vector<Side> sides)
    : axes_(std::move(axes)), geometry_(std::move(geometry)), sides_(std::move(sides)) {
  if (!geometry_) return;
  for (const Side& side : sides_) {
    if (const std::optional<int> part = part_of(side, *geometry_)) parts_.push_back(*part);
  }
}

Place::Place(const Problem& problem, std::vector<Side> sides,
             const std::optional<Expression>& where)
    : Place(problem.axes, problem.geometry, std::move(sides)) {
  if (where) where_.emplace(std::vector{*where}, problem.parameters);
}

Place Place::within(std::vector<Axis> axes) const {
  Place other = *this;
  other.axes_ = std::move(axes);
  return other;
}

std::vector<Side> Place::faces() const {
  return is_on_parts() ? std::vector{Side{.axis = geometry_->frame().axes.back()}} : sides_;
}

Tensor Place::mapped(const Tensor& points) const {
  if (!geometry_) return points;
  const Frame& frame = geometry_->frame();
  const Tensor lower = at::tensor(frame.lower);
  const Tensor unit =
      (geometry_->coordinates_of(points) - lower) / (at::tensor(frame.upper) - lower);
  if (!is_on_parts()) return with_coordinates(points, *geometry_, geometry_->from_cube(unit));
  // The sides share the first coordinate's range.
  const int64_t count = std::ssize(parts_);
  const Tensor owners = (unit.select(1, 0) * count).floor().clamp(0, count - 1);
  unit.select(1, 0).mul_(count).sub_(owners);
  Tensor own = at::empty_like(unit);
  for (int64_t k = 0; k < count; ++k) {
    const Tensor rows = (owners == k).nonzero().flatten();
    own.index_copy_(0, rows, geometry_->from_cube(unit.index_select(0, rows), parts_[k]));
  }
  return with_coordinates(points, *geometry_, own);
}

Tensor Place::admits(const Tensor& points) const {
  return where_ ? (*where_)(points, {})[0] < 0 : at::ones({points.size(0)}, at::kBool);
}

bool Place::is_empty() const { return where_ && !admits(probes(64)).any().item<bool>(); }

Tensor Place::filled(int64_t count, const Draw& draw) const {
  if (!where_) return mapped(draw(count, 0));
  int64_t drawn = count;
  for (int attempt = 0;; ++attempt, drawn *= 4) {
    const Tensor points = mapped(draw(drawn, attempt));
    const Tensor kept = admits(points).nonzero().flatten();
    if (kept.size(0) < count && drawn < most_candidates) continue;
    if (kept.size(0) == 0) return points.narrow(0, 0, count);
    // At even steps, but with a varying offset, which keeps in step with no pattern of theirs.
    const Tensor marks = at::arange(count, at::kDouble) + RandomStream(0).uniform({count});
    return points.index_select(0, kept.take((marks * kept.size(0) / count).to(at::kLong)));
  }
}

Tensor Place::probes(int64_t count) const {
  return filled(count, [&](int64_t n, int /*attempt*/) { return probe_points(axes_, faces(), n); });
}

Tensor moved_inside(const Geometry* geometry, const Tensor& points) {
  if (!geometry) return points;
  return with_coordinates(points, *geometry,
                          geometry->moved_inside(geometry->coordinates_of(points)));
}

}  // namespace residua
