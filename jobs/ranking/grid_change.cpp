#include "jobs/ranking/grid_change.hpp"

#include <algorithm>

#include "solvers/tangent/family.hpp"

namespace residua {
namespace {

/// Along each axis of space, where the physics puts the points of such a frame.
std::vector<Tensor> points_of_frame(Value given, at::IntArrayRef frame) {
  given.erase("task_points");
  const Settings attributes(given);
  const PhysicsKind kind = physics_kind(attributes);
  std::vector<int64_t> prediction = frame.vec();
  if (kind.axes.front().name == "time") prediction.insert(prediction.begin(), 3);
  std::vector<Tensor> points;
  for (const AxisCoordinates& each : kind.make(attributes, prediction)->coordinates()) {
    if (each.axis != "time") points.push_back(each.values);
  }
  return points;
}

}  // namespace

bool is_other_resolution(at::IntArrayRef frame, at::IntArrayRef other, int64_t space_axes) {
  if (space_axes == 0 || frame.size() != other.size()) return false;
  if (frame.slice(space_axes) != other.slice(space_axes)) return false;
  std::vector<double> ratios(space_axes);
  for (int64_t a = 0; a < space_axes; ++a) {
    if (std::abs(frame[a] - other[a]) < 3) return false;
    ratios[a] = static_cast<double>(frame[a]) / static_cast<double>(other[a]);
  }
  const auto [least, most] = std::ranges::minmax(ratios);
  return (least > 1.2 || most < 1 / 1.2) && most < 1.25 * least;
}

std::vector<int64_t> coarser_of(at::IntArrayRef frame, at::IntArrayRef other) {
  return (c10::multiply_integers(other) < c10::multiply_integers(frame) ? other : frame).vec();
}

GridChange::GridChange(const Value& attributes, at::IntArrayRef from, at::IntArrayRef to)
    : frame_axes_(std::ssize(from)) {
  const std::vector<Tensor> old_points = points_of_frame(attributes, from);
  const std::vector<Tensor> new_points = points_of_frame(attributes, to);
  for (std::size_t a = 0; a < old_points.size(); ++a) {
    const GridLine line{old_points[a][0].item<double>(), old_points[a][-1].item<double>(), from[a]};
    const Tensor index = (new_points[a] - line.min) / line.spacing();
    const bool is_of_cells = index[0].item<double>() > 1e-6;
    Method method = Method::interpolation;
    if (is_of_cells && from[a] % to[a] == 0) {
      method = Method::averaging;
    } else if ((index - index.round()).abs().max().item<double>() < 1e-6) {
      method = Method::subsampling;
    }
    lines_.push_back({line, new_points[a], method});
  }
}

Tensor GridChange::moved(const Tensor& fields, int64_t first, int width) const {
  Tensor values = fields.to(at::kCPU, at::kDouble);
  for (int64_t axis = first; const auto& [from, places, method] : lines_) {
    if (method == Method::averaging) {
      values = values.unflatten(axis, {places.size(0), -1}).mean(axis + 1);
    } else {
      const Interpolation at_places(from, places, 0, method == Method::subsampling ? 1 : width);
      values = at_places(values, axis);
    }
    ++axis;
  }
  return values.to(fields.options()).contiguous();
}

Tensor GridChange::operator()(const Tensor& frames) const {
  return moved(frames, frames.dim() - frame_axes_, 6);
}

Tensor GridChange::linear(const Tensor& fields, int64_t first) const {
  return moved(fields, first, 2);
}

std::string GridChange::description() const {
  const Method worst = std::ranges::max(lines_, {}, &Line::method).method;
  if (worst == Method::subsampling) return "by subsampling";
  if (worst == Method::averaging) return "by averaging cells";
  return "by interpolation, since these points are not among those (if they should be, check "
         "where the physics puts them)";
}

}  // namespace residua
