#pragma once
// Interval arithmetic on expressions of the coordinates. Samples can step over a narrow feature,
// and bounds cannot. They hold but for rounding, and tighten as a box shrinks.

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "equation/problem.hpp"

namespace residua {

struct Bounds {
  double lower = 0;
  double upper = 0;

  double width() const { return upper - lower; }
  double middle() const { return lower + width() / 2; }
  double magnitude() const { return std::max(std::abs(lower), std::abs(upper)); }
};

/// By axis. An axis on which it has no width makes it a face, and all of them a point.
using CoordinateBox = std::vector<Bounds>;

CoordinateBox box_of(const std::vector<Axis>& axes);
CoordinateBox face_of(CoordinateBox box, const Side& side);
CoordinateBox centre_of(CoordinateBox box);
/// The smallest box around both.
CoordinateBox hull_of(CoordinateBox a, const CoordinateBox& b);
/// The two halves of a box along an axis.
std::pair<CoordinateBox, CoordinateBox> halves_of(const CoordinateBox& box, int axis);

/// Expressions compiled to operations on bounds. What is unbounded, as a field is, or a quotient at
/// its pole, has bounds of `BoundsProgram::unbounded`. A root or a logarithm ignores what is
/// negative in its argument.
class BoundsProgram {
 public:
  static constexpr double unbounded = 1e300;

  BoundsProgram(const std::vector<Expression>& outputs, const Parameters& parameters);

  /// One for each output. On a point, both ends are its value.
  std::vector<Bounds> operator()(const CoordinateBox& box) const;
  /// The operations that this takes.
  std::size_t size() const { return steps_.size(); }

  /// Computes the next register from the box and the registers so far.
  using Step =
      std::function<Bounds(const CoordinateBox& box, const std::vector<Bounds>& registers)>;

 private:
  std::vector<Step> steps_;
  std::vector<std::size_t> outputs_;
};

/// The lower and upper bounds of an expression over many boxes, given by their corners.
/// Shapes: [n, axes], [n, axes] -> [n], [n], all float64 on the CPU.
std::pair<Tensor, Tensor> bounds_over(const Expression& expression, const Parameters& parameters,
                                      const Tensor& lower, const Tensor& upper);

/// Equal cells of a box that cover all zeros of a level set, however small its loops. They are
/// halved along the axes that it names, until they are more than `enough` or as thin as rounding.
std::vector<CoordinateBox> cells_around_zeros(const Expression& level, const Parameters& parameters,
                                              const CoordinateBox& box, std::size_t enough);

/// Where a level set that names one coordinate changes its sign within a box, in order.
std::vector<double> crossings_of(const Expression& level, const Parameters& parameters,
                                 const CoordinateBox& box);

}  // namespace residua
