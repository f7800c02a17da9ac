#include "methods/autograd.hpp"

#include <ATen/core/grad_mode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace residua {
namespace {

/// While alive, the model computes with theta, and autograd records. The tensors' memory is swapped
/// and not overwritten, so that a graph recorded at one theta outlives a visit to another.
class Loan {
 public:
  Loan(const ModelParameters& parameters, const Tensor& theta) : tensors_(parameters.tensors()) {
    require_shape(theta, {parameters.layout().size()}, "theta");
    const Tensor lent = theta.detach().to(parameters.options());
    for (const Slot& slot : parameters.layout().slots()) {
      const Tensor& tensor = tensors_[own_.size()];
      own_.emplace_back(tensor.variable_data());
      tensor.set_data(slot.of(lent));
    }
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    for (std::size_t i = 0; i < own_.size(); ++i) tensors_[i].set_data(own_[i]);
  }

 private:
  const std::vector<Tensor>& tensors_;
  std::vector<Tensor> own_;
  at::AutoGradMode recording_{true};
};

/// b, of which family k's m_k rows are r_k sqrt(2 / m_k). Shape: [m].
Tensor weighted_rows(const Residuals& residuals, const at::TensorOptions& options) {
  std::vector<Tensor> rows;
  for (const Tensor& r : residuals()) {
    if (r.numel() > 0) rows.push_back(r.flatten().to(options) * std::sqrt(2.0 / r.numel()));
  }
  if (rows.empty()) throw std::invalid_argument("the constraints gave no residual");
  return at::cat(rows);
}

class AutogradLinearisation final : public Linearisation {
 public:
  AutogradLinearisation(ModelParameters parameters, const Residuals& residuals, const Tensor& theta)
      : parameters_(std::move(parameters)), theta_(theta.detach().clone()) {
    const Loan loan(parameters_, theta_);
    b_ = weighted_rows(residuals, parameters_.options());
    if (!b_.requires_grad()) {
      throw std::invalid_argument(
          "the residuals do not depend on the parameters: run the model inside the function that "
          "gives them, take its derivatives with create_graph, and detach nothing");
    }
  }

  Tensor residual() const override { return b_.detach(); }

  Tensor apply_transposed(const Tensor& q) const override {
    const Loan loan(parameters_, theta_);
    return parameters_.flatten(pulled_back(q, /*create_graph=*/false));
  }

  /// C v = d(v'C'q)/dq, at any q.
  Tensor apply(const Tensor& v) const override {
    require_shape(v, theta_.sizes(), "v");
    const Loan loan(parameters_, theta_);
    if (!q_.defined()) {
      const Tensor q = at::zeros_like(b_).requires_grad_();
      ct_q_ = pulled_back(q, /*create_graph=*/true);
      q_ = q;
    }
    std::vector<Tensor> outputs;
    std::vector<Tensor> directions;
    for (std::size_t i = 0; i < ct_q_.size(); ++i) {
      if (!ct_q_[i].defined() || !ct_q_[i].requires_grad()) continue;
      outputs.push_back(ct_q_[i]);
      directions.push_back(parameters_.layout().slots()[i].of(v));
    }
    if (outputs.empty()) return at::zeros_like(b_);
    return torch::autograd::grad(outputs, {q_}, directions, /*retain_graph=*/true).front();
  }

 private:
  /// C'q by parameter, undefined for one that b does not depend on.
  std::vector<Tensor> pulled_back(const Tensor& q, bool create_graph) const {
    return torch::autograd::grad({b_}, parameters_.tensors(), {q}, /*retain_graph=*/true,
                                 create_graph, /*allow_unused=*/true);
  }

  ModelParameters parameters_;
  Tensor theta_;
  Tensor b_;
  // Recorded at the first C v, which a step that is not triggered never asks for.
  mutable Tensor q_;
  mutable std::vector<Tensor> ct_q_;
};

class AutogradSupport final : public Support {
 public:
  AutogradSupport(ModelParameters parameters, Residuals residuals)
      : parameters_(std::move(parameters)), residuals_(std::move(residuals)) {}

  Tensor residual(const Tensor& theta) const override {
    const Loan loan(parameters_, theta);
    return weighted_rows(residuals_, parameters_.options()).detach();
  }

  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return std::make_unique<AutogradLinearisation>(parameters_, residuals_, theta);
  }

 private:
  ModelParameters parameters_;
  Residuals residuals_;
};

}  // namespace

ModelParameters::ModelParameters(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : tensors) {
    const auto is_this = [&](const Tensor& other) { return other.is_same(tensor); };
    if (!tensor.requires_grad() || std::ranges::any_of(tensors_, is_this)) continue;
    tensors_.push_back(tensor);
    if (!tensor.is_leaf() || !tensor.is_floating_point() || tensor.dtype() != options().dtype() ||
        tensor.device() != options().device()) {
      throw std::invalid_argument(
          "the parameters must be leaves of one floating-point type, on one device");
    }
    layout_.add(std::to_string(layout_.slots().size()), tensor.sizes().vec());
  }
  if (tensors_.empty()) throw std::invalid_argument("no parameter requires a gradient");
}

Tensor ModelParameters::flatten(const std::vector<Tensor>& parts) const {
  const Tensor flat = at::zeros({layout_.size()}, options());
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (parts.at(i).defined()) layout_.slots()[i].of(flat).copy_(parts[i].detach());
  }
  return flat;
}

void ModelParameters::assign(const Tensor& theta) const {
  require_shape(theta, {layout_.size()}, "theta");
  const at::NoGradGuard no_grad;
  for (std::size_t i = 0; i < tensors_.size(); ++i) tensors_[i].copy_(layout_.slots()[i].of(theta));
}

std::unique_ptr<Support> AutogradConstraints::draw(int64_t rows, const RandomStream& random) const {
  return std::make_unique<AutogradSupport>(parameters_, draw_(rows, random));
}

}  // namespace residua
