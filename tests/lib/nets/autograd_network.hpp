#pragma once
// The two networks written out in ATen, with derivatives by nested autograd. They share only the
// parameters' names and the input scaling with the engine that they check.

#include <torch/csrc/autograd/autograd.h>

#include <map>

#include "nets/network.hpp"

namespace residua {

/// The gradient of a sum, itself differentiable; zero where the sum does not depend on `x`.
inline Tensor gradient_of(const Tensor& y, const Tensor& x) {
  if (!y.requires_grad()) return at::zeros_like(x);
  const Tensor gradient = torch::autograd::grad({y.sum()}, {x}, {}, /*retain_graph=*/true,
                                                /*create_graph=*/true, /*allow_unused=*/true)[0];
  return gradient.defined() ? gradient : at::zeros_like(x);
}

/// d rows / d theta. Shapes: [n], [P] -> [n, P].
inline Tensor jacobian_of(const Tensor& rows, const Tensor& theta) {
  std::vector<Tensor> gradients;
  for (const Tensor& row : rows.unbind()) {
    gradients.push_back(torch::autograd::grad({row}, {theta}, {}, /*retain_graph=*/true)[0]);
  }
  return at::stack(gradients);
}

/// Parameters away from their start, where biases and alphas are zero and hide mistakes.
inline Tensor generic_parameters(const Network& network, RandomStream random) {
  return network.initial_parameters(random) + 0.1 * random.normal({network.layout().size()});
}

class AutogradNetwork {
 public:
  /// `theta` must require its gradient.
  AutogradNetwork(const Network& network, const Tensor& theta, const Tensor& points)
      : points_(points.detach().clone().requires_grad_()) {
    for (const Slot& slot : network.layout().slots()) tensors_[slot.name] = slot.of(theta);
    std::vector<Tensor> columns;
    for (int64_t a = 0; a < points.size(1); ++a) {
      const InputAxis& axis = network.axes()[a];
      const Tensor s = axis.scale * (points_.select(1, a) - axis.centre);
      columns.push_back(axis.periodic ? s.cos() : s);
      if (axis.periodic) columns.push_back(s.sin());
    }
    Tensor e = at::stack(columns, 1);
    if (tensors_.contains("fourier")) {
      const Tensor phase = e.mm(tensors_["fourier"]);
      e = at::cat({phase.cos(), phase.sin()}, 1);
    }
    if (has("sines")) e = dense("sines", e).sin();
    fields_ = dense("output", has("u") ? piratenet(e) : mlp(e));
  }

  /// One field's partial derivative at every point. Shape: [n].
  Tensor operator()(int field, const MultiIndex& orders = {}) const {
    Tensor y = fields_.select(1, field);
    for (int axis = 0; axis < max_axes; ++axis) {
      for (int k = 0; k < orders[axis]; ++k) y = gradient_of(y, points_).select(1, axis);
    }
    return y;
  }

 private:
  bool has(const std::string& layer) const { return tensors_.contains(layer + ".weight"); }

  Tensor dense(const std::string& name, const Tensor& x) const {
    Tensor w = tensors_.at(name + ".weight");
    if (tensors_.contains(name + ".g")) w = w * tensors_.at(name + ".g");
    return x.mm(w) + tensors_.at(name + ".bias");
  }

  Tensor mlp(Tensor x) const {
    for (int i = 0; has("layer" + std::to_string(i)); ++i) {
      x = dense("layer" + std::to_string(i), x).tanh();
    }
    return x;
  }

  Tensor piratenet(const Tensor& e) const {
    const Tensor u = dense("u", e).tanh();
    const Tensor v = dense("v", e).tanh();
    Tensor x = has("lift") ? dense("lift", e).tanh() : e;
    for (int i = 0; has("block" + std::to_string(i) + ".a"); ++i) {
      const std::string block = "block" + std::to_string(i);
      const Tensor a = dense(block + ".a", x).tanh();
      const Tensor b = dense(block + ".b", a * u + (1 - a) * v).tanh();
      const Tensor& alpha = tensors_.at(block + ".alpha");
      x = alpha * dense(block + ".h", b * u + (1 - b) * v).tanh() + (1 - alpha) * x;
    }
    return x;
  }

  Tensor points_;
  std::map<std::string, Tensor> tensors_;
  Tensor fields_;
};

}  // namespace residua
