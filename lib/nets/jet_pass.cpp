#include "nets/jet_pass.hpp"

#include <ATen/Parallel.h>

#include <algorithm>

#include "nets/jet_kernels.hpp"

namespace residua {
namespace {

/// The cosine and sine halves of a signal.
std::pair<Tensor, Tensor> halves(const Tensor& waves) {
  const int64_t count = waves.size(2) / 2;
  return {waves.narrow(2, 0, count), waves.narrow(2, count, count)};
}

/// A node's output, from the signals before it.
struct Forward {
  const JetShape& shape;
  const Tensor& weights;
  const std::vector<Tensor>& signals;

  Tensor operator()(const Dense& layer) const {
    Tensor z = signals[layer.x].matmul(layer.weight.of(weights));
    if (layer.bias) z[0].add_(layer.bias->of(weights));
    if (layer.activation == Activation::tanh) run<TanhKernel>(shape, {.in = {z}, .out = {z}});
    if (layer.activation != Activation::waves) return z;

    Tensor y = at::empty({z.size(0), z.size(1), 2 * z.size(2)}, z.options());
    const auto [cosine, sine] = halves(y);
    run<WavesKernel>(shape, {.in = {z, z[0].cos().expand_as(z), z[0].sin().expand_as(z)},
                             .out = {cosine, sine}});
    return y;
  }

  Tensor operator()(const Gate& gate) const {
    Tensor y = at::empty_like(signals[gate.a]);
    run<GateKernel>(shape, {.in = {signals[gate.a], signals[gate.u], signals[gate.v]}, .out = {y}});
    return y;
  }

  Tensor operator()(const Blend& blend) const {
    return signals[blend.x].lerp(signals[blend.h], blend.alpha.of(weights));
  }
};

/// Carries the sensitivity `dy` to a node's output `y` back to its inputs, overwriting `dy`, and
/// collects the Jacobian's factors on the way.
struct Backward {
  const JetShape& shape;
  const Tensor& weights;
  const std::vector<Tensor>& signals;
  std::vector<Tensor> sensitivities;
  std::vector<FactoredJacobian::Layer> layers{};
  std::vector<FactoredJacobian::Column> columns{};

  void add(Signal signal, Tensor share) {
    Tensor& sum = sensitivities[signal];
    sum = sum.defined() ? sum.add_(share) : std::move(share);
  }

  const Tensor& sum_so_far(Signal signal) {
    Tensor& sum = sensitivities[signal];
    if (!sum.defined()) sum = at::zeros_like(signals[signal]);
    return sum;
  }

  void through(const Dense& layer, const Tensor& y, const Tensor& dy) {
    Tensor dz = dy;
    if (layer.activation == Activation::tanh) {
      run<TanhAdjointKernel>(shape, {.in = {y, dy}, .out = {dz}});
    } else if (layer.activation == Activation::waves) {
      const auto [cosine, sine] = halves(y);
      const auto [dcosine, dsine] = halves(dy);
      dz = at::empty(cosine.sizes(), y.options());
      run<WavesAdjointKernel>(shape, {.in = {cosine, sine, dcosine, dsine}, .out = {dz}});
    }
    layers.push_back({.weight = layer.weight, .bias = layer.bias, .a = signals[layer.x], .d = dz});
    if (layer.x == 0) return;

    const Tensor transposed = layer.weight.of(weights).t();
    if (Tensor& dx = sensitivities[layer.x]; dx.defined()) {
      dx.flatten(0, 1).addmm_(dz.flatten(0, 1), transposed);
    } else {
      dx = dz.matmul(transposed);
    }
  }

  void through(const Gate& gate, const Tensor& /*y*/, const Tensor& dy) {
    const Tensor& du = sum_so_far(gate.u);
    const Tensor& dv = sum_so_far(gate.v);
    run<GateAdjointKernel>(shape,
                           {.in = {signals[gate.a], signals[gate.u], signals[gate.v], dy, du, dv},
                            .out = {dy, du, dv}});
    add(gate.a, dy);
  }

  void through(const Blend& blend, const Tensor& /*y*/, const Tensor& dy) {
    const Tensor column = (signals[blend.h] - signals[blend.x]).mul_(dy).sum(2).sum(0);
    columns.push_back({.slot = blend.alpha, .values = column});
    const Tensor alpha = blend.alpha.of(weights);
    add(blend.h, dy * alpha);
    add(blend.x, dy.mul_(1 - alpha));
  }
};

}  // namespace

JetPass::JetPass(Weights weights, const JetShape& shape, const Tensor& points)
    : weights_(std::move(weights)), shape_(shape) {
  const Network& network = weights_.network();
  signals_.push_back(embed(network.axes(), shape_, points));
  const Forward forward{.shape = shape_, .weights = weights_.flat(), .signals = signals_};
  for (const Node& node : network.nodes()) signals_.push_back(std::visit(forward, node));
}

FactoredJacobian JetPass::jacobian(const Tensor& seed) const {
  require_shape(seed, output().sizes(), "seed");
  Backward backward{.shape = shape_,
                    .weights = weights_.flat(),
                    .signals = signals_,
                    .sensitivities = std::vector<Tensor>(signals_.size())};
  backward.sensitivities.back() = seed.contiguous();
  for (Signal signal = signals_.size() - 1; signal > 0; --signal) {
    const Tensor dy = std::move(backward.sensitivities[signal]);
    std::visit([&](const auto& node) { backward.through(node, signals_[signal], dy); },
               weights_.network().nodes()[signal - 1]);
  }
  return {std::move(backward.layers), std::move(backward.columns)};
}

int64_t block_points(const Weights& weights, const JetShape& shape) {
  const int64_t bytes_per_signal =
      weights.flat().is_cpu() ? at::get_num_threads() << 20 : 128 << 20;
  const int64_t bytes_per_point =
      shape.channels * weights.network().largest_width() * weights.flat().element_size();
  return std::max<int64_t>(64, bytes_per_signal / bytes_per_point);
}

}  // namespace residua
