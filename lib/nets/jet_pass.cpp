#include "nets/jet_pass.hpp"

#include "nets/jet_kernels.hpp"
#include "nets/narrow_pass.hpp"
#include "nets/products.hpp"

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
  std::vector<Tensor>& cosines;

  Tensor operator()(const Dense& layer) const {
    Tensor z = Products().of(signals[layer.x], layer.weight.of(weights),
                             layer.bias ? layer.bias->of(weights) : Tensor());
    if (layer.activation == Activation::tanh) run<TanhKernel>(shape, {.in = {z}, .out = {z}});
    if (layer.activation == Activation::tanh || layer.activation == Activation::none) return z;

    Tensor y = at::empty({z.size(0), z.size(1), 2 * z.size(2)}, z.options());
    const auto [cosine, sine] = halves(y);
    run<WavesKernel>(shape, {.in = {z, z[0].cos().expand_as(z), z[0].sin().expand_as(z)},
                             .out = {cosine, sine}});
    if (layer.activation == Activation::waves) return y;
    cosines[signals.size()] = cosine;
    return sine.contiguous();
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

/// Carries the sensitivity `dy` to a node's output `y` back to its inputs, overwriting `dy`. The
/// Jacobian's factors are collected on the way, or summed into `gradient` if that is defined.
struct Backward {
  const JetShape& shape;
  const Weights& weights;
  const std::vector<Tensor>& signals;
  const std::vector<Tensor>& cosines;
  Tensor gradient{};
  std::vector<Tensor> sensitivities{};
  std::vector<FactoredJacobian::Layer> layers{};
  std::vector<FactoredJacobian::Column> columns{};

  void from(const Tensor& seed) {
    require_shape(seed, signals.back().sizes(), "seed");
    sensitivities.resize(signals.size());
    sensitivities.back() = seed.contiguous();
    for (Signal signal = signals.size() - 1; signal > 0; --signal) {
      const Tensor dy = std::move(sensitivities[signal]);
      std::visit([&](const auto& node) { through(node, signal, dy); },
                 weights.network().nodes()[signal - 1]);
    }
  }

  template <class Part>
  void collect(Part part, std::vector<Part>& parts) const {
    if (gradient.defined()) return part.add_row_sum(gradient);
    parts.push_back(std::move(part));
  }

  void add(Signal signal, Tensor share) {
    Tensor& sum = sensitivities[signal];
    sum = sum.defined() ? sum.add_(share) : std::move(share);
  }

  const Tensor& sum_so_far(Signal signal) {
    Tensor& sum = sensitivities[signal];
    if (!sum.defined()) sum = at::zeros_like(signals[signal]);
    return sum;
  }

  void through(const Dense& layer, Signal output, const Tensor& dy) {
    const Tensor& y = signals[output];
    Tensor dz = dy;
    if (layer.activation == Activation::tanh) {
      run<TanhAdjointKernel>(shape, {.in = {y, dy}, .out = {dz}});
    } else if (layer.activation == Activation::sine) {
      run<WavesAdjointKernel>(shape,
                              {.in = {cosines[output], y, at::zeros_like(dy), dy}, .out = {dz}});
    } else if (layer.activation == Activation::waves) {
      const auto [cosine, sine] = halves(y);
      const auto [dcosine, dsine] = halves(dy);
      dz = at::empty(cosine.sizes(), y.options());
      run<WavesAdjointKernel>(shape, {.in = {cosine, sine, dcosine, dsine}, .out = {dz}});
    }
    collect({.weight = layer.weight, .bias = layer.bias, .a = signals[layer.x], .d = dz}, layers);
    if (layer.x == 0) return;

    const Tensor transposed = weights.transposed(layer.weight);
    if (Tensor& dx = sensitivities[layer.x]; dx.defined()) {
      Products().add(dz, transposed, dx);
    } else {
      dx = Products().of(dz, transposed);
    }
  }

  void through(const Gate& gate, Signal /*output*/, const Tensor& dy) {
    const Tensor& du = sum_so_far(gate.u);
    const Tensor& dv = sum_so_far(gate.v);
    run<GateAdjointKernel>(shape,
                           {.in = {signals[gate.a], signals[gate.u], signals[gate.v], dy, du, dv},
                            .out = {dy, du, dv}});
    add(gate.a, dy);
  }

  void through(const Blend& blend, Signal /*output*/, const Tensor& dy) {
    const Tensor alpha = blend.alpha.of(weights.flat()).expand(dy.size(2)).contiguous();
    const Tensor dh = at::empty_like(dy);
    const Tensor terms = at::empty_like(dy);
    run<BlendAdjointKernel>(shape,
                            {.in = {signals[blend.x], signals[blend.h], dy, alpha.expand_as(dy)},
                             .out = {dy, dh, terms}});
    collect({.slot = blend.alpha, .values = terms.sum(2).sum(0)}, columns);
    add(blend.h, dh);
    add(blend.x, dy);
  }
};

}  // namespace

JetPass::JetPass(Weights weights, const JetShape& shape, const Tensor& points)
    : weights_(std::move(weights)), shape_(shape) {
  const Network& network = weights_.network();
  signals_.push_back(network.input_jets(shape_, points));
  cosines_.resize(network.nodes().size() + 1);
  const Forward forward{
      .shape = shape_, .weights = weights_.flat(), .signals = signals_, .cosines = cosines_};
  for (const Node& node : network.nodes()) signals_.push_back(std::visit(forward, node));
}

FactoredJacobian JetPass::jacobian(const Tensor& seed) const {
  Backward backward{.shape = shape_, .weights = weights_, .signals = signals_, .cosines = cosines_};
  backward.from(seed);
  return {std::move(backward.layers), std::move(backward.columns)};
}

void JetPass::add_gradient(const Tensor& seed, const Tensor& sum) const {
  Backward{.shape = shape_,
           .weights = weights_,
           .signals = signals_,
           .cosines = cosines_,
           .gradient = sum}
      .from(seed);
}

Tensor output_jets(const Weights& weights, const JetShape& shape, const Tensor& points) {
  if (is_narrow(weights)) return narrow_output(weights, shape, points);
  return JetPass(weights, shape, points).output();
}

void write_jacobian(const Weights& weights, const JetShape& shape, const Tensor& points,
                    const Tensor& seeds, const Tensor& transposed) {
  const int64_t n = points.size(0);
  require_shape(seeds, {any_extent, shape.channels, n, any_extent}, "seeds");
  require_shape(transposed, {weights.flat().size(0), seeds.size(0), n}, "a Jacobian");
  if (is_narrow(weights)) return write_narrow_jacobian(weights, shape, points, seeds, transposed);
  const JetPass pass(weights, shape, points);
  for (int64_t e = 0; e < seeds.size(0); ++e) {
    const FactoredJacobian factors = pass.jacobian(seeds[e]);
    const auto write = [&](const Slot& slot, const Tensor& by_point) {
      transposed.narrow(0, slot.offset, slot.size())
          .select(1, e)
          .copy_(by_point.reshape({n, -1}).t());
    };
    for (const FactoredJacobian::Layer& layer : factors.layers()) {
      const Tensor by_weight = layer.a.permute({1, 2, 0}).bmm(layer.d.transpose(0, 1));
      const std::optional<Weights::Factors> parts = weights.factors_of(layer.weight);
      write(layer.weight, parts ? by_weight * parts->g : by_weight);
      if (parts) write(parts->g_slot, (by_weight * parts->v).sum(1));
      if (layer.bias) write(*layer.bias, layer.d[0]);
    }
    for (const FactoredJacobian::Column& column : factors.columns()) {
      write(column.slot, column.values);
    }
  }
}

}  // namespace residua
