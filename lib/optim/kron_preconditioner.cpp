#include "optim/kron_preconditioner.hpp"

#include <limits>

namespace residua {
namespace {

constexpr int64_t largest_triangular_side = 8192;
/// Added to every divisor.
constexpr double tiny = std::numeric_limits<float>::min();

bool is_diagonal(const Tensor& q) { return q.dim() == 1; }

/// Q X.
Tensor times(const Tensor& q, const Tensor& x) {
  return is_diagonal(q) ? q.unsqueeze(1) * x : q.mm(x);
}

/// Q^-T X.
Tensor inverse_transposed_times(const Tensor& q, const Tensor& x) {
  return is_diagonal(q) ? x / q.unsqueeze(1)
                        : at::linalg_solve_triangular(q.t(), x, /*upper=*/false);
}

/// Applies `left(Q1, .)` to the rows of a tensor's matrix, and `left(Q2, .)` to its columns.
template <class Left>
Tensor on_each_side(const std::vector<Tensor>& factors, const Tensor& flat, Left left) {
  const Tensor x = left(factors[0], flat.reshape({factors[0].size(0), -1}));
  return factors.size() == 1 ? x : left(factors[1], x.t()).t();
}

/// A lower bound on a symmetric matrix's norm: |S y| / |y|, with y = S times its longest column.
Tensor norm_bound(const Tensor& matrix) {
  const Tensor scale = matrix.abs().max();  // The cube of S could overflow.
  const Tensor s = matrix / (scale + tiny);
  const Tensor y = s.mm(s.index_select(1, s.square().sum(0).argmax().view(1)));
  return scale * s.mm(y).norm() / (y.norm() + tiny);
}

/// Q - rate triu(A A' - B B') Q / |A A' + B B'|.
Tensor refitted(const Tensor& q, const Tensor& a, const Tensor& b, double rate) {
  if (is_diagonal(q)) {
    const Tensor aa = a.square().sum(1);
    const Tensor bb = b.square().sum(1);
    return q - rate * q * (aa - bb) / ((aa + bb).max() + tiny);
  }
  const Tensor aa = a.mm(a.t());
  const Tensor bb = b.mm(b.t());
  return q - rate * (aa - bb).triu().mm(q) / (norm_bound(aa + bb) + tiny);
}

}  // namespace

KronPreconditioner::KronPreconditioner(Slot tensor, const at::TensorOptions& options)
    : slot(std::move(tensor)) {
  if (slot.shape.size() != 2) {
    factors.push_back(at::ones({slot.size()}, options));
    return;
  }
  for (const int64_t n : slot.shape) {
    const bool diagonal = n == 1 || n > largest_triangular_side;
    factors.push_back(diagonal ? at::ones({n}, options) : at::eye(n, options));
  }
}

Tensor KronPreconditioner::apply(const Tensor& x) const {
  const auto gram = [](const Tensor& q, const Tensor& y) { return times(q.t(), times(q, y)); };
  return on_each_side(factors, x, gram).flatten();
}

void KronPreconditioner::rebalance() {
  if (factors.size() == 1) return;
  const Tensor ratio = (factors[1].abs().max() / factors[0].abs().max()).sqrt();
  factors = {factors[0] * ratio, factors[1] / ratio};
}

void KronPreconditioner::refit(const Tensor& x, const Tensor& z, double rate) {
  // A = Q1 X Q2',  B = Q1^-T Z Q2^-1, from the old factors for both updates
  const Tensor a = on_each_side(factors, x, times);
  const Tensor b = on_each_side(factors, z, inverse_transposed_times);
  // Nothing can whiten a zero x: the factors would only grow, until they overflow.
  const Tensor idle = (x == 0).all();
  factors[0] = at::where(idle, factors[0], refitted(factors[0], a, b, rate)).contiguous();
  if (factors.size() == 1) return;
  factors[1] = at::where(idle, factors[1], refitted(factors[1], a.t(), b.t(), rate)).contiguous();
}

}  // namespace residua
