#pragma once

#include <functional>
#include <vector>

#include "core/tensor.hpp"
#include "nets/jet_shape.hpp"

namespace residua {

/// How one coordinate x enters a network: as s = scale (x - centre), or, if it is periodic, as the
/// pair cos(s), sin(s), which makes the network exactly periodic.
struct InputAxis {
  double centre = 0;
  double scale = 1;
  bool periodic = false;
  /// Whether log(x) stands in place of x. No derivative may run along such an axis.
  bool logarithmic = false;
};

/// Functions of the coordinates that enter a network after them.
struct ExtraInputs {
  int64_t count = 0;
  /// Shapes: [n, axes] -> [channel, n, count].
  std::function<Tensor(const JetShape& shape, const Tensor& points)> jets{};
};

int64_t embedded_width(const std::vector<InputAxis>& axes);

/// The jets of the embedded coordinates. Shapes: [n, axes] -> [channel, n, embedded width].
Tensor embed(const std::vector<InputAxis>& axes, const JetShape& shape, const Tensor& points);

}  // namespace residua
