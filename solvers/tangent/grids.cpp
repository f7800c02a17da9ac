#include "solvers/tangent/grids.hpp"

#include <array>
#include <format>

namespace residua {
namespace {

constexpr std::array<const char*, 2> axis_names = {"x", "y"};

std::string length_key(std::size_t axis) { return std::string("length_") + axis_names.at(axis); }

}  // namespace

AxisCoordinates PeriodicAxis::coordinates() const {
  return {.axis = "x",
          .values = at::arange(model_points, at::kDouble) * (length / model_points),
          .any_origin = true,
          .remedy =
              "set `length` to the period, and store equally spaced points without "
              "repeating the end point"};
}

std::string PeriodicAxis::description() const {
  const std::string lifted = points == model_points ? "" : std::format(", lifted to {}", points);
  return std::format("{} points on a period of {:.6g}{}", model_points, length, lifted);
}

PeriodicAxis read_periodic_axis(const Settings& attributes, double length, int64_t model_points) {
  const Range range{.min = static_cast<double>(model_points), .max = 1 << 20};
  return {.length = length,
          .model_points = model_points,
          .points = attributes.integer("task_points", model_points, range)};
}

double UniformCells::volume() const {
  double product = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) product *= spacing(axis);
  return product;
}

std::vector<int64_t> UniformCells::frame_shape(int64_t fields) const {
  std::vector<int64_t> extents = shape;
  extents.push_back(fields);
  return extents;
}

UniformCells UniformCells::refined(int64_t factor) const {
  UniformCells fine = *this;
  for (int64_t& extent : fine.shape) extent *= factor;
  return fine;
}

std::vector<AxisCoordinates> UniformCells::coordinates() const {
  std::vector<AxisCoordinates> axes;
  axes.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    axes.push_back({.axis = axis_names.at(axis),
                    .values = (at::arange(shape[axis], at::kDouble) + 0.5) * spacing(axis),
                    .any_origin = true,
                    .remedy = std::format("set `{}` to the number of cells times their width, and "
                                          "store values at the centres of equal cells",
                                          length_key(axis))});
  }
  return axes;
}

std::string UniformCells::description() const {
  if (shape.size() == 1) return std::format("{} cells on a length of {:.6g}", shape[0], lengths[0]);
  return std::format("{} x {} cells on a rectangle of {:.6g} x {:.6g}", shape[0], shape[1],
                     lengths[0], lengths[1]);
}

UniformCells read_cells(const Settings& attributes, at::IntArrayRef shape) {
  UniformCells cells{.shape = shape.vec()};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    cells.lengths.push_back(attributes.number(length_key(axis), 1, positive));
  }
  return cells;
}

Tensor split_cells(const Tensor& frame, int64_t factor) {
  Tensor fine = frame;
  for (int64_t axis = 0; factor > 1 && axis + 1 < frame.dim(); ++axis) {
    fine = fine.repeat_interleave(factor, axis);
  }
  return fine.contiguous();
}

Tensor merge_cells(const Tensor& frames, int64_t factor) {
  Tensor coarse = frames;
  for (int64_t axis = 1; factor > 1 && axis + 1 < frames.dim(); ++axis) {
    coarse = coarse.unflatten(axis, {-1, factor}).mean(axis + 1);
  }
  return coarse;
}

}  // namespace residua
