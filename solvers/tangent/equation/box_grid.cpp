#include "solvers/tangent/equation/box_grid.hpp"

#include <algorithm>

#include "solvers/tangent/resample.hpp"

namespace residua {
namespace {

Tensor applied(const differences::Interpolation& map, const Tensor& values, int64_t dimension) {
  const Tensor lines = values.movedim(dimension, 0);
  std::vector<int64_t> shape = lines.sizes().vec();
  shape.front() = -1;
  return map(lines.reshape({lines.size(0), -1})).view(shape).movedim(0, dimension);
}

double largest(const Tensor& values) { return values.abs().max().item<double>(); }

}  // namespace

BoxGrid::BoxGrid(const Problem& problem, std::vector<int64_t> shape)
    : first_axis_(problem.has_time() ? 1 : 0),
      axes_(problem.axes.begin() + first_axis_, problem.axes.end()),
      shape_(std::move(shape)) {}

bool BoxGrid::is_periodic() const { return std::ranges::all_of(axes_, &Axis::periodic); }

std::vector<int64_t> BoxGrid::refined_shape(int64_t factor) const {
  std::vector<int64_t> fine = shape_;
  for (std::size_t a = 0; a < fine.size(); ++a) fine[a] += (factor - 1) * cells(a);
  return fine;
}

std::string BoxGrid::description() const {
  std::vector<std::string> counts;
  counts.reserve(shape_.size());
  for (const int64_t count : shape_) counts.push_back(std::to_string(count));
  return join(counts, " x ") + " points";
}

differences::Line BoxGrid::line(std::size_t axis) const {
  return {.min = axes_[axis].min,
          .spacing = (axes_[axis].max - axes_[axis].min) / cells(axis),
          .nodes = static_cast<int>(shape_[axis]),
          .periodic = axes_[axis].periodic};
}

Tensor BoxGrid::coordinates(std::size_t axis) const {
  return at::linspace(axes_[axis].min, axes_[axis].max, cells(axis) + 1, at::kDouble)
      .slice(0, 0, shape_[axis]);
}

Tensor BoxGrid::line_weights(std::size_t axis) const {
  const Tensor weights = at::full({shape_[axis]}, line(axis).spacing, at::kDouble);
  if (!axes_[axis].periodic) {
    for (const int64_t end : {0, -1}) weights[end].mul_(0.5);
  }
  std::vector<int64_t> along(shape_.size(), 1);
  along[axis] = -1;
  return weights.view(along);
}

Tensor BoxGrid::weights() const {
  Tensor product = at::ones({}, at::kDouble);
  for (std::size_t a = 0; a < axes_.size(); ++a) product = product * line_weights(a);
  return product;
}

Tensor BoxGrid::row_weights() const {
  const Tensor volumes = weights();
  const Tensor on_walls = at::zeros_like(volumes);
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    if (axes_[a].periodic) continue;
    const Tensor areas = volumes / line_weights(a);
    for (const int64_t end : {0, -1}) on_walls.select(a, end).add_(areas.select(a, end));
  }
  return at::where(on_walls > 0, on_walls, volumes);
}

Tensor BoxGrid::transfer(const Tensor& values, const std::vector<int64_t>& shape,
                         int64_t first) const {
  Tensor moved = values;
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    if (shape[a] == shape_[a]) continue;
    if (axes_[a].periodic) {
      moved = resample(moved.movedim(first + a, -1), shape[a]).movedim(-1, first + a);
    } else {
      const Tensor places = at::linspace(axes_[a].min, axes_[a].max, shape[a], at::kDouble);
      moved = applied({line(a), places, 0}, moved, first + a);
    }
  }
  return moved.contiguous();
}

Tensor BoxGrid::differentiate(const Tensor& values, const MultiIndex& orders) const {
  Tensor derived = values;
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    const int order = orders.at(first_axis_ + a);
    if (order > 0) derived = applied({line(a), coordinates(a), order}, derived, a);
  }
  return derived;
}

bool BoxGrid::jumps(const Tensor& values, const MultiIndex& orders) const {
  // The third difference of a step is twice the first. That of a wave passes 1.5 times the first
  // only below five points to a wavelength.
  for (int64_t a = 0; a < std::ssize(axes_); ++a) {
    if (orders.at(first_axis_ + a) == 0) continue;
    const Tensor closed = axes_[a].periodic ? at::cat({values, values.slice(a, 0, 4)}, a) : values;
    const double step = largest(closed.diff(1, a));
    if (step > 0.2 * largest(values) && largest(closed.diff(3, a)) > 1.5 * step) return true;
  }
  return false;
}

}  // namespace residua
