#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/multi_index.hpp"
#include "core/tensor.hpp"

namespace residua {

/// A function of some coordinates that no formula gives, such as a table or the normal of a mesh.
/// `Expression::of` makes it a term like any other. Its calls may come from several threads.
class CoordinateFunction {
 public:
  virtual ~CoordinateFunction() = default;

  /// As it is printed.
  virtual std::string name() const = 0;
  /// A text that two functions share only if they are equal, the same in every process.
  virtual std::string identity() const = 0;
  /// The axes along which it varies.
  virtual std::vector<int> axes() const = 0;

  /// Its partial derivative of these orders. Shapes: [n, at least the axes of the problem] -> [n],
  /// both float64 on the CPU. Only the columns of its own axes are filled.
  virtual Tensor values(const Tensor& points, const MultiIndex& orders) const = 0;
  /// The same from one coordinate for each of its axes, in their type and on their device. Unless
  /// it is overridden, it goes by way of the CPU. Shapes: [n] each -> [n].
  virtual Tensor values_on(const std::vector<Tensor>& coordinates, const MultiIndex& orders) const;
  /// Whether that derivative is zero wherever it exists.
  virtual bool vanishes(const MultiIndex& /*orders*/) const { return false; }
  /// The least and greatest value of that over a box, or wider bounds that tighten as it shrinks.
  virtual std::pair<double, double> bounds(std::span<const double> lower,
                                           std::span<const double> upper,
                                           const MultiIndex& orders) const = 0;
};

}  // namespace residua
