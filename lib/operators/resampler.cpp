#include "operators/resampler.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <functional>
#include <numbers>
#include <span>

namespace residua {
namespace {

using torch::autograd::AutogradContext;

constexpr double slope = 0.1;

Tensor doubling_matrix(int64_t points) {
  const Tensor j = at::arange(points / 2 + 1, at::kDouble);
  const Tensor multiplicity = ((j > 0) & (2 * j < points)).to(at::kDouble) + 1;
  const Tensor offsets = at::arange(2 * points);
  const Tensor phase = at::outer(offsets.to(at::kDouble), j) * (std::numbers::pi / points);
  const Tensor dirichlet = phase.cos().mv(multiplicity) / points;
  return dirichlet.take((offsets.unsqueeze(1) - 2 * at::arange(points)).remainder(2 * points));
}

/// A contiguous field as [before, n, after], where n is the extent of `axis`.
Tensor around(int64_t axis, const Tensor& h) {
  return h.view({c10::multiply_integers(h.sizes().slice(0, axis)), h.size(axis), -1});
}

/// The product of a matrix with every line of the field along `axis`.
Tensor along(int64_t axis, const Tensor& matrix, const Tensor& h) {
  const Tensor lines = around(axis, h.contiguous());
  std::vector<int64_t> shape = h.sizes().vec();
  shape[axis] = matrix.size(0);
  return matrix.expand({lines.size(0), -1, -1}).bmm(lines).view(shape);
}

/// halved(s(doubled(h))) over the axes from `axis` on, for a pointwise s that returns a new tensor.
/// Doubling keeps the old points and adds the midpoints M h, so along one axis this is
/// (s(h) + M' s(M h)) / 2, at half the cost. So s sees the finer grid in 2^axes parts.
Tensor on_finer_grid(std::span<const Tensor> doubling, const Tensor& h,
                     const std::function<Tensor(const Tensor&)>& s, int64_t axis = 0) {
  if (axis == std::ssize(doubling)) return s(h);
  const Tensor midpoints = doubling[axis].slice(0, 1, std::nullopt, 2);
  Tensor result = on_finer_grid(doubling, h, s, axis + 1);
  const Tensor between =
      around(axis, on_finer_grid(doubling, along(axis, midpoints, h), s, axis + 1));
  around(axis, result)
      .baddbmm_(midpoints.t().expand({between.size(0), -1, -1}), between, /*beta=*/0.5,
                /*alpha=*/0.5);
  return result;
}

/// The activation's Jacobian is symmetric, so its adjoint takes the same route, with s multiplying
/// by the slopes of the forward pass. Autograd would need twice the temporaries.
struct FinerLeakyRelu : torch::autograd::Function<FinerLeakyRelu> {
  static Tensor forward(AutogradContext* context, const Tensor& h,
                        std::span<const Tensor> doubling) {
    std::vector<Tensor> parts;
    Tensor result = on_finer_grid(doubling, h, [&](const Tensor& part) {
      parts.push_back(part);
      return at::leaky_relu(part, slope);
    });
    context->save_for_backward(std::move(parts));
    context->saved_data["doubling"] = std::vector<Tensor>(doubling.begin(), doubling.end());
    return result;
  }

  static std::vector<Tensor> backward(AutogradContext* context,
                                      const std::vector<Tensor>& gradients) {
    const std::vector<Tensor> parts = context->get_saved_variables();
    auto part = parts.begin();
    const auto times_slopes = [&](const Tensor& gradient) {
      return at::leaky_relu_backward(gradient, *part++, slope, /*self_is_result=*/false);
    };
    return {on_finer_grid(context->saved_data["doubling"].toTensorVector(),
                          gradients.front().contiguous(), times_slopes),
            Tensor()};
  }
};

}  // namespace

Resampler::Resampler(at::IntArrayRef grid) {
  for (const int64_t points : grid) doubling_.push_back(doubling_matrix(points));
}

Resampler Resampler::to(const at::TensorOptions& options) const {
  Resampler placed = *this;
  for (Tensor& matrix : placed.doubling_) matrix = upload(matrix, options);
  return placed;
}

// Both work along the later axes, whose products are smaller, while the field is small.
Tensor Resampler::doubled(Tensor h) const {
  for (int64_t axis = std::ssize(doubling_) - 1; axis >= 0; --axis) {
    h = along(axis, doubling_[axis], h);
  }
  return h;
}

Tensor Resampler::halved(Tensor h) const {
  for (int64_t axis = 0; axis < std::ssize(doubling_); ++axis) {
    h = along(axis, doubling_[axis].t() / 2, h);
  }
  return h;
}

Tensor Resampler::activated(const Tensor& h) const {
  return FinerLeakyRelu::apply(h.contiguous(), std::span<const Tensor>(doubling_));
}

}  // namespace residua
