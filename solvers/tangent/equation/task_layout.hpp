#pragma once

#include <optional>
#include <vector>

#include "solvers/discretization/grid.hpp"
#include "solvers/tangent/timeline.hpp"

namespace residua {

/// How a library holds a declared problem's solutions.
struct TaskLayout {
  BoxGrid models{};
  std::vector<int64_t> points{};  ///< Of the task grid.
  std::vector<int64_t> stored{};  ///< The components that a prediction holds.
  bool has_field_axis = false;
  std::optional<Timeline> time{};

  bool is_trajectory() const { return time && time->judges_all_frames; }
  std::vector<int64_t> frame_shape() const;
  /// Of predictions, after `leading` other axes: every frame on the task grid, or those of the
  /// task.
  Tensor lifted(const Tensor& predictions, int64_t leading) const;
  Tensor lifted_task(const Tensor& predictions, int64_t leading) const;
};

/// How one problem's solutions are compared.
class TaskMeasure {
 public:
  /// The `free` ones among the stored fields count without their means. With `skips_corners`, the
  /// four corners of a rectangle have no weight.
  TaskMeasure(TaskLayout layout, BoxGrid grid, std::vector<int64_t> free, bool skips_corners);

  const TaskLayout& layout() const { return layout_; }
  const BoxGrid& grid() const { return grid_; }
  const Tensor& frame_weights() const { return frame_weights_; }
  Tensor weights() const;

  bool has_free_fields() const { return !free_.empty(); }
  /// Shapes: [..., frame] -> the same.
  Tensor centred(const Tensor& frames) const;

  /// The times at which a solver reports: those of a state, or else of the task.
  std::vector<double> times(const Axis& time, bool whole_state) const;
  /// The state or the task that those reports make. Shape: [times, grid, stored].
  Tensor assemble(const Tensor& frames, bool whole_state) const;

  /// Where the values on two walls disagree in their corner, the data may hold either. This is the
  /// change to the other, if there is any.
  std::vector<Tensor> corner_alternatives(const Tensor& task) const;

 private:
  TaskLayout layout_;
  BoxGrid grid_;
  std::vector<int64_t> free_;
  bool has_corners_;
  Tensor frame_weights_;
};

}  // namespace residua
