#pragma once
// The space axes of the time-dependent physics.

#include "solvers/tangent/family.hpp"

namespace residua {

/// The points x_j = j length / n of a period, without its end.
struct PeriodicAxis {
  double length = 0;
  int64_t model_points = 0;
  /// Of the task grid, to which predictions and inputs are lifted.
  int64_t points = 0;

  AxisCoordinates coordinates() const;
  std::string description() const;
};

/// Reads `task_points`.
PeriodicAxis read_periodic_axis(const Settings& attributes, double length, int64_t model_points);

/// Equal cells that fill an interval or a rectangle, with values at their centres.
struct UniformCells {
  std::vector<int64_t> shape{};
  std::vector<double> lengths{};

  int64_t count() const { return c10::multiply_integers(shape); }
  double spacing(std::size_t axis) const { return lengths[axis] / shape[axis]; }
  double volume() const;
  std::vector<int64_t> frame_shape(int64_t fields) const;
  /// Each cell cut into `factor` along every axis.
  UniformCells refined(int64_t factor) const;

  std::vector<AxisCoordinates> coordinates() const;
  std::string description() const;
};

/// Reads `length_x`, and `length_y` if the shape has two axes.
UniformCells read_cells(const Settings& attributes, at::IntArrayRef shape);

/// A cell's value in each of its parts. Shapes: [cells, F] -> [refined cells, F].
Tensor split_cells(const Tensor& frame, int64_t factor);

/// The mean over each cell's parts. Shapes: [frames, refined cells, F] -> [frames, cells, F].
Tensor merge_cells(const Tensor& frames, int64_t factor);

}  // namespace residua
