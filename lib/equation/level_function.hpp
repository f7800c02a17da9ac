#pragma once

#include <vector>

#include "equation/bounds.hpp"
#include "equation/program.hpp"

namespace residua {

/// A function of the coordinates alone, onto whose levels points can be moved. Tensors are float64
/// on the CPU. `lengths` are the axes' units, [axes] or [n, axes]; a length of 0 holds a
/// coordinate.
class LevelFunction {
 public:
  LevelFunction(const Expression& function, std::size_t axes);

  /// Shapes: [n, axes] -> [n].
  Tensor values(const Tensor& points) const { return value_(points, {})[0]; }
  /// The direction in which it rises, one unit long. Shapes: [n, axes] -> [n, axes].
  Tensor normals(const Tensor& points, const Tensor& lengths) const;
  /// Newton's shortest step towards these values. Shapes: [n, axes], [n] or [] -> [n, axes].
  Tensor step_to(const Tensor& points, const Tensor& target, const Tensor& lengths) const;
  /// Moves points onto its zeros, and returns which of them got there. Shapes: [n, axes] -> [n].
  Tensor project(Tensor& points, const Tensor& lengths) const;

 private:
  Program value_;
  Program slopes_;
};

/// Each axis's length. Shape: [axes].
Tensor lengths_of(const std::vector<Axis>& axes);
/// Whether points lie in the closed box of these axes. Shapes: [n, axes] -> [n].
Tensor are_within(const Tensor& points, const std::vector<Axis>& axes);
/// With each parameter's value in its place.
Expression with_values(const Expression& expression, const Parameters& parameters);

}  // namespace residua
