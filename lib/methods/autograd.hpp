#pragma once
// Any LibTorch model, and residuals written with autograd, as the methods' flat theta and
// Constraints.

#include <functional>
#include <vector>

#include "core/parameter_layout.hpp"
#include "methods/constraints.hpp"

namespace residua {

/// A model's trainable tensors as one vector theta. Copies refer to the same model.
class ModelParameters {
 public:
  /// From `module.parameters()`, without those that are frozen or repeated. Throws
  /// std::invalid_argument unless some remain, all of one floating-point type and on one device.
  explicit ModelParameters(const std::vector<Tensor>& tensors);

  const std::vector<Tensor>& tensors() const { return tensors_; }
  const ParameterLayout& layout() const { return layout_; }
  at::TensorOptions options() const { return tensors_.front().options(); }

  /// One tensor per parameter as a new vector, with zeros for those undefined. Shape: [P].
  Tensor flatten(const std::vector<Tensor>& parts) const;
  /// A copy of theta. Shape: [P].
  Tensor values() const { return flatten(tensors_); }
  /// Overwrites the model's tensors, which ends the life of any linearisation of them.
  void assign(const Tensor& theta) const;

 private:
  std::vector<Tensor> tensors_;
  ParameterLayout layout_;
};

/// The model's residuals r_k at fixed points, one tensor of any shape per family of constraints.
/// It must give the same values whenever the parameters are the same, so no dropout. Derivatives
/// within it need `create_graph`.
using Residuals = std::function<std::vector<Tensor>()>;

/// Chooses about `rows` points in all, by `random` alone.
using DrawResiduals = std::function<Residuals(int64_t rows, RandomStream random)>;

/// Constraints with the energy Phi = sum_k mean(r_k^2). C'q is a backward pass, and C v is a
/// backward pass through that one, so every operation needs one more derivative than training does.
/// Each call lends its theta to the model, and then gives the model its own tensors back.
class AutogradConstraints final : public Constraints {
 public:
  AutogradConstraints(ModelParameters parameters, DrawResiduals draw)
      : parameters_(std::move(parameters)), draw_(std::move(draw)) {}

  std::unique_ptr<Support> draw(int64_t rows, const RandomStream& random) const override;

 private:
  ModelParameters parameters_;
  DrawResiduals draw_;
};

}  // namespace residua
