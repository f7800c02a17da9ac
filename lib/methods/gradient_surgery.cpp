#include "methods/gradient_surgery.hpp"

#include <cmath>
#include <numeric>

#include "methods/method.hpp"

namespace residua {
namespace {

/// The z on the probability simplex that minimises b'z + r sqrt(z'G z), which is convex. Each sweep
/// moves weight between every two entries, as far as is best.
Tensor minimise_on_simplex(const Tensor& gram, const Tensor& linear, double r) {
  const int64_t count = gram.size(0);
  const auto g = gram.accessor<double, 2>();
  const auto b = linear.accessor<double, 1>();
  std::vector<double> z(count, 1.0 / count);
  const auto image = [&](int64_t i) {
    double sum = 0;
    for (int64_t k = 0; k < count; ++k) sum += g[i][k] * z[k];
    return sum;
  };
  double moved = 1;
  for (int sweep = 0; sweep < 500 && moved > 1e-14; ++sweep) {
    moved = 0;
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = 0; j < i; ++j) {
        // Along z + t (e_i - e_j), z'G z is q0 + 2 q1 t + q2 t^2. Bisect on the slope's sign.
        double q0 = 0;
        for (int64_t k = 0; k < count; ++k) q0 += z[k] * image(k);
        const double q1 = image(i) - image(j);
        const double q2 = g[i][i] - 2 * g[i][j] + g[j][j];
        double low = -z[i];
        double high = z[j];
        for (int halving = 0; halving < 55; ++halving) {
          const double t = std::midpoint(low, high);
          const double length = std::sqrt(std::max(0.0, q0 + t * (2 * q1 + t * q2)));
          ((b[i] - b[j]) * length + r * (q1 + t * q2) > 0 ? high : low) = t;
        }
        z[i] += low;
        z[j] -= low;
        moved = std::max(moved, std::abs(low));
      }
    }
  }
  return at::tensor(z);
}

using Rule = std::function<Tensor(const Tensor& gram, const RandomStream& random)>;

/// Gives the optimizer a rule's combination of the weighted gradients. Reads back once.
class GradientSurgery final : public Method {
 public:
  explicit GradientSurgery(Rule rule) : rule_(std::move(rule)) {}

  Step step(const Tensor& theta, const StepContext& context) override {
    const auto [losses, gradients] = context.objective.by_family(theta);
    const Tensor weighted = gradients.to(at::kDouble) * context.weights.unsqueeze(1);
    const int64_t count = weighted.size(0);
    const Tensor gram = at::tensor(read_back(weighted.mm(weighted.t()))).view({count, count});

    // Zero gradients are left out. Those that are not finite pass through, to end the run.
    Tensor shares = at::ones({count}, at::kDouble);
    const Tensor kept = (gram.diagonal() > 0).nonzero().flatten();
    if (kept.numel() > 0 && gram.isfinite().all().item<bool>()) {
      shares.index_copy_(0, kept,
                         rule_(gram.index_select(0, kept).index_select(1, kept), context.random));
    }
    const Tensor direction = weighted.t().mv(upload(shares, weighted.options())).to(theta.dtype());
    return optimizer_step(theta, {.losses = losses, .gradient = direction}, context);
  }

 private:
  Rule rule_;
};

MethodMaker surgery(const Rule& rule) {
  return [rule](at::Device /*device*/) { return std::make_unique<GradientSurgery>(rule); };
}

/// Goes only `strength` of the way from the plain sum to the rule's combination.
Rule weakened(const Rule& rule, double strength) {
  return [=](const Tensor& gram, const RandomStream& random) {
    return strength * rule(gram, random) + (1 - strength);
  };
}

}  // namespace

Tensor pcgrad(const Tensor& gram, RandomStream random) {
  const int64_t count = gram.size(0);
  // Row k holds h_k in terms of the gradients.
  const Tensor h = at::eye(count, at::kDouble);
  for (int64_t k = 0; k < count; ++k) {
    for (const Tensor& next : random.permutation(count).unbind()) {
      const auto j = next.item<int64_t>();
      // h_k <- h_k - min(0, h_k'g_j) g_j / |g_j|^2
      if (j != k) h[k][j] -= h[k].dot(gram[j]).clamp_max(0) / gram[j][j];
    }
  }
  return h.sum(0);
}

Tensor cagrad(const Tensor& gram, double c) {
  const int64_t count = gram.size(0);
  // With g0 the mean gradient, z minimises gz'g0 + c |g0| |gz|.
  const double radius = c * gram.mean().clamp_min(0).sqrt().item<double>();
  const Tensor z = minimise_on_simplex(gram, gram.mean(1), radius);
  // d = K (g0 + c |g0| gz / |gz|) / (1 + c^2)
  const Tensor length = z.dot(gram.mv(z)).clamp_min(0).sqrt();
  return (1 + count * radius * z / (length + 1e-8)) / (1 + c * c);
}

Tensor config(const Tensor& gram) {
  // With U the unit gradients as rows, pinv(U) 1 = U' pinv(U U') 1.
  const Tensor lengths = gram.diagonal().sqrt();
  const Tensor cosines = gram / lengths.outer(lengths);
  const Tensor e = at::linalg_pinv(cosines, /*rcond=*/1e-12, /*hermitian=*/true).sum(1) / lengths;
  // d = (sum_k g_k'e) e / |e|^2. Gradients that cancel exactly leave no such direction.
  const auto square = e.dot(gram.mv(e)).item<double>();
  return square > 1e-12 ? gram.mv(e).sum() * e / square : at::zeros_like(e);
}

MethodMaker read_pcgrad(const Settings& constants) {
  return surgery(weakened(pcgrad, read_strength(constants)));
}

MethodMaker read_cagrad(const Settings& constants) {
  const double c = constants.number("c", 0.4, below_one);
  return surgery(
      [c](const Tensor& gram, const RandomStream& /*random*/) { return cagrad(gram, c); });
}

MethodMaker read_config(const Settings& constants) {
  const Rule rule = [](const Tensor& gram, const RandomStream& /*random*/) { return config(gram); };
  return surgery(weakened(rule, read_strength(constants)));
}

}  // namespace residua
