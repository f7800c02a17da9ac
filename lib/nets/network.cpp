#include "nets/network.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// Normal draws cut at two standard deviations, scaled to variance 2 / (fan_in + fan_out).
Tensor glorot_weights(const Slot& weight, RandomStream random) {
  constexpr double deviation_after_cut = 0.87962566103423978;
  Tensor draws = at::empty(weight.shape, at::kDouble);
  std::generate_n(draws.data_ptr<double>(), draws.numel(), [&] {
    double draw = random.normal();
    while (std::abs(draw) > 2) draw = random.normal();
    return draw;
  });
  const auto fans = static_cast<double>(weight.shape[0] + weight.shape[1]);
  return draws * (std::sqrt(2 / fans) / deviation_after_cut);
}

}  // namespace

Network::Network(std::vector<InputAxis> axes, std::optional<double> factorisation)
    : axes_(std::move(axes)), factorisation_(factorisation), widths_{embedded_width(axes_)} {}

Signal Network::dense(const std::string& name, Signal x, int64_t outputs, Activation activation) {
  Dense layer{.x = x,
              .activation = activation,
              .weight = layout_.add(name + ".weight", {width(x), outputs}),
              .bias = layout_.add(name + ".bias", {outputs})};
  if (factorisation_) layer.g = layout_.add(name + ".g", {outputs});
  return append(layer, outputs);
}

Signal Network::fourier_features(Signal x, int64_t count, double scale) {
  fourier_scale_ = scale;
  return append(Dense{.x = x,
                      .activation = Activation::waves,
                      .weight = layout_.add("fourier", {width(x), count})},
                2 * count);
}

Signal Network::gate(Signal a, Signal u, Signal v) {
  return append(Gate{.a = a, .u = u, .v = v}, width(a));
}

Signal Network::blend(const std::string& name, Signal x, Signal h) {
  return append(Blend{.x = x, .h = h, .alpha = layout_.add(name + ".alpha", {1})}, width(x));
}

void Network::add_unknown(const std::string& name) {
  unknowns_.push_back(layout_.add("unknown." + name, {1}));
}

Signal Network::append(Node node, int64_t outputs) {
  nodes_.push_back(std::move(node));
  widths_.push_back(outputs);
  return nodes_.size();
}

Network Network::with_axis(int axis, InputAxis input) const {
  Network moved = *this;
  moved.axes_.at(axis) = input;
  return moved;
}

Network Network::with_ends(ExtraInputs extra, int64_t outputs) const {
  Network other(axes_, factorisation_);
  other.widths_[0] += extra.count;
  other.extra_ = std::move(extra);
  const auto stem = [](const Slot& slot) { return slot.name.substr(0, slot.name.rfind('.')); };
  for (const Node& node : nodes_) {
    if (const auto* layer = std::get_if<Dense>(&node)) {
      const int64_t units = &node == &nodes_.back() ? outputs : layer->weight.shape[1];
      layer->bias ? other.dense(stem(layer->weight), layer->x, units, layer->activation)
                  : other.fourier_features(layer->x, units, fourier_scale_);
    } else if (const auto* mix = std::get_if<Gate>(&node)) {
      other.gate(mix->a, mix->u, mix->v);
    } else {
      const auto& skip = std::get<Blend>(node);
      other.blend(stem(skip.alpha), skip.x, skip.h);
    }
  }
  for (const Slot& slot : unknowns_) other.unknowns_.push_back(other.layout_.add(slot.name, {1}));
  return other;
}

Tensor Network::input_jets(const JetShape& shape, const Tensor& points) const {
  const Tensor coordinates = embed(axes_, shape, points);
  return extra_.count == 0 ? coordinates : at::cat({coordinates, extra_.jets(shape, points)}, 2);
}

int64_t Network::largest_width() const { return std::ranges::max(widths_); }

Tensor Network::initial_parameters(const RandomStream& random) const {
  Tensor theta = at::zeros({layout_.size()}, at::kDouble);
  for (const Node& node : nodes_) {
    const auto* layer = std::get_if<Dense>(&node);
    if (!layer) continue;
    const Tensor weight = layer->weight.of(theta);
    RandomStream stream = random.child(layer->weight.name);
    weight.copy_(layer->activation == Activation::waves
                     ? fourier_scale_ * stream.normal(layer->weight.shape)
                     : glorot_weights(layer->weight, stream));
    if (layer->g) {
      const Tensor noise = random.child(layer->g->name).normal(layer->g->shape);
      weight.div_(layer->g->of(theta).copy_((*factorisation_ + 0.1 * noise).exp()));
    }
  }
  return theta;
}

}  // namespace residua
