#include "rank/model_distances.hpp"

#include <cmath>

#include "core/random.hpp"

namespace residua {
namespace {

constexpr int64_t fold_length = 64;

/// A count sketch of the last axis, times the roots of the weights.
Tensor folded(const Tensor& fields, const Tensor& roots) {
  const int64_t n = fields.size(-1);
  const Tensor signs =
      (RandomStream(0).child("fold").uniform({n}) - 0.5).sign().to(fields.device());
  return at::constant_pad_nd(fields * (roots * signs), {0, fold_length - 1 - (n - 1) % fold_length})
      .unflatten(-1, {-1, fold_length})
      .sum(-2);
}

/// Each row's usable entry that has so many before it in order. Shapes: [B, N], [B] -> [B, 1]
/// twice.
std::pair<Tensor, Tensor> nth_usable(const Tensor& values, const Tensor& usable, const Tensor& n) {
  const auto [sorted, order] =
      values.masked_fill(~usable, HUGE_VAL).sort(/*stable=*/std::optional(true), 1);
  return {sorted.gather(1, n.unsqueeze(1)), order.gather(1, n.unsqueeze(1))};
}

}  // namespace

ModelDistances::ModelDistances(const Tensor& tasks, const Tensor& weights, const Tensor& usable)
    : usable_(usable) {
  const Tensor middle = usable.sum(1).div(2, "floor");
  Tensor z = tasks.size(1) > fold_length ? folded(tasks, weights.sqrt()) : tasks * weights.sqrt();
  // A Gram matrix keeps half the digits of a distance from its origin, so that lies among them.
  const Tensor centre =
      nth_usable(z.slice(2, 0, z.size(2), 1 + z.size(2) / 1000).norm(2, {2}), usable, middle)
          .second;
  z -= z.gather(1, centre.unsqueeze(2).expand({-1, 1, z.size(2)}));
  const Tensor both = usable.unsqueeze(1) & usable.unsqueeze(2);
  gram_ = z.bmm(z.mT()).mul_(both);
  const Tensor squares = gram_.diagonal(0, 1, 2) * (1 + 1e-14);
  table_ = (squares.unsqueeze(1) + squares.unsqueeze(2)).sub_(gram_, 2).clamp_min_(0).sqrt_();
  table_.mul_(both).diagonal(0, 1, 2).zero_();

  medoid_ = table_.sum(2).masked_fill_(~usable, HUGE_VAL).argmin(1);
  from_medoid_ =
      table_.gather(1, medoid_.view({-1, 1, 1}).expand({-1, 1, table_.size(2)})).squeeze(1);
  typical_ = nth_usable(from_medoid_, usable, middle).first.squeeze(1);
}

std::pair<Tensor, Tensor> ModelDistances::misfit(const Tensor& scores) const {
  const Tensor reach = 5 * typical_.unsqueeze(1);
  const Tensor near = usable_ & ((from_medoid_ <= reach) | (reach == 0));
  const Tensor shares = near.to(at::kDouble) / near.sum(1, true);
  // The mean of |q - y_i|^2 is |q - mean y|^2 plus the mean of |y_i - mean y|^2.
  const Tensor spread = (table_.square().bmm(shares.unsqueeze(2)).squeeze(2) * shares).sum(1) / 2;
  const Tensor mean = (scores.to(near.device()).masked_fill(~near, 0) * shares).sum(1);
  return {(mean - spread).clamp_min(0).sqrt(), spread.sqrt()};
}

Tensor ModelDistances::span() const {
  if (gram_.size(1) > fold_length) return at::full_like(medoid_, -1);
  const Tensor values = at::linalg_eigvalsh(gram_);
  return (values > 1e-14 * values.amax(1, true)).sum(1);
}

}  // namespace residua
