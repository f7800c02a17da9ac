#include "solvers/tangent/equation/task_layout.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/discretization/transfer.hpp"

namespace residua {

std::vector<int64_t> TaskLayout::frame_shape() const {
  std::vector<int64_t> shape = points;
  if (has_field_axis) shape.push_back(std::ssize(stored));
  return shape;
}

Tensor TaskLayout::lifted(const Tensor& predictions, int64_t leading) const {
  return transfer(predictions.to(at::kDouble), models, models.with_shape(points),
                  leading + (time ? 1 : 0));
}

Tensor TaskLayout::lifted_task(const Tensor& predictions, int64_t leading) const {
  if (!time || is_trajectory()) return lifted(predictions, leading);
  return lifted(predictions.slice(leading, -1), leading).squeeze(leading);
}

TaskMeasure::TaskMeasure(TaskLayout layout, BoxGrid grid, std::vector<int64_t> free,
                         bool skips_corners)
    : layout_(std::move(layout)),
      grid_(std::move(grid)),
      free_(std::move(free)),
      has_corners_(grid_.lines.size() == 2 &&
                   std::ranges::none_of(grid_.lines, &GridLine::is_periodic)),
      frame_weights_(
          grid_.weights(std::ssize(layout_.stored)).contiguous().view(layout_.frame_shape())) {
  if (!has_corners_ || !skips_corners) return;
  has_corners_ = false;
  for (const int i : {0, -1}) {
    for (const int j : {0, -1}) frame_weights_[i][j].zero_();
  }
}

Tensor TaskMeasure::weights() const {
  if (!layout_.is_trajectory()) return frame_weights_;
  return at::stack(std::vector(layout_.time->frames, frame_weights_ / layout_.time->frames));
}

Tensor TaskMeasure::centred(const Tensor& frames) const {
  if (free_.empty()) return frames;
  const int64_t stored = std::ssize(layout_.stored);
  const Tensor weights = frame_weights_.view({-1, stored}).select(1, 0);
  Tensor result = frames.clone(at::MemoryFormat::Contiguous);
  for (const int64_t s : free_) {
    const Tensor field = result.view({-1, grid_.size(), stored}).select(2, s);
    field.sub_((field * weights).sum(1, /*keepdim=*/true) / weights.sum());
  }
  return result;
}

std::vector<double> TaskMeasure::times(const Axis& time, bool whole_state) const {
  if (!whole_state && !layout_.is_trajectory()) return {time.max};
  const int64_t intervals = layout_.time->intervals();
  std::vector<double> all(intervals + 1);
  for (int64_t k = 0; k <= intervals; ++k) {
    all[k] = std::lerp(time.min, time.max, static_cast<double>(k) / static_cast<double>(intervals));
  }
  return all;
}

Tensor TaskMeasure::assemble(const Tensor& frames, bool whole_state) const {
  std::vector<int64_t> shape = layout_.frame_shape();
  if (layout_.time && (whole_state || layout_.is_trajectory())) shape.insert(shape.begin(), -1);
  return centred(frames.contiguous().view(shape));
}

std::vector<Tensor> TaskMeasure::corner_alternatives(const Tensor& task) const {
  if (!has_corners_) return {};
  const int64_t nx = grid_.lines[0].points;
  const int64_t ny = grid_.lines[1].points;
  const Tensor frames = task.reshape({-1, nx, ny, std::ssize(layout_.stored)});
  const auto w = frames.accessor<const double, 4>();
  const auto [least, most] = task.aminmax();
  const double noticeable = 0.1 * (most.item<double>() - least.item<double>());
  Tensor change;
  for (int64_t k = 0; k < w.size(0); ++k) {
    for (int64_t s = 0; s < w.size(3); ++s) {
      for (const auto& [i, di] : {std::pair<int64_t, int64_t>(0, 1), {nx - 1, -1}}) {
        for (const auto& [j, dj] : {std::pair<int64_t, int64_t>(0, 1), {ny - 1, -1}}) {
          const double along_x = 2 * w[k][i + di][j][s] - w[k][i + 2 * di][j][s] - w[k][i][j][s];
          const double along_y = 2 * w[k][i][j + dj][s] - w[k][i][j + 2 * dj][s] - w[k][i][j][s];
          if (!(std::abs(along_x - along_y) > noticeable)) continue;
          if (!change.defined()) change = at::zeros_like(frames);
          change.accessor<double, 4>()[k][i][j][s] =
              std::abs(along_x) > std::abs(along_y) ? along_x : along_y;
        }
      }
    }
  }
  if (!change.defined()) return {};
  return {change.view(task.sizes())};
}

}  // namespace residua
