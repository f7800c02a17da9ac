#include "nets/embedding.hpp"

#include <algorithm>

namespace residua {

int64_t embedded_width(const std::vector<InputAxis>& axes) {
  return std::ssize(axes) + std::ranges::count(axes, true, &InputAxis::periodic);
}

Tensor embed(const std::vector<InputAxis>& axes, const JetShape& shape, const Tensor& points) {
  require_shape(points, {any_extent, std::ssize(axes)}, "points");
  Tensor jets = at::zeros({shape.channels, points.size(0), embedded_width(axes)}, points.options());
  int64_t column = 0;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    JetShape::Chain chain;  // Of order 0 if no derivative runs along this axis.
    for (int i = 0; i < shape.chain_count; ++i) {
      if (shape.chains[i].axis == axis) chain = shape.chains[i];
    }
    const double scale = axes[axis].scale;
    const Tensor x = points.select(1, axis);
    const Tensor s = ((axes[axis].logarithmic ? x.log() : x) - axes[axis].centre) * scale;
    if (!axes[axis].periodic) {
      const Tensor line = jets.select(2, column++);
      line[0].copy_(s);
      if (chain.order > 0) {
        line[chain.first].fill_(scale);
      } else if (chain.next_weight != 0) {
        line[shape.collapsed].fill_(chain.next_weight * scale);
      }
      continue;
    }
    const Tensor cosine = jets.select(2, column++);
    const Tensor sine = jets.select(2, column++);
    cosine[0].copy_(s.cos());
    sine[0].copy_(s.sin());
    int below = 0;
    const auto differentiate = [&](int channel, double weight) {
      cosine[channel].copy_(sine[below] * (-weight * scale));
      sine[channel].copy_(cosine[below] * (weight * scale));
      below = channel;
    };
    for (int k = 0; k < chain.order; ++k) differentiate(chain.first + k, 1);
    if (chain.next_weight != 0) differentiate(shape.collapsed, chain.next_weight);
  }
  return jets;
}

}  // namespace residua
