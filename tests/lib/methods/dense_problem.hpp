#pragma once
// A small problem with explicit matrices, on which each of ORACLE's gates can be made to close.

#include "methods/constraints.hpp"
#include "methods/objective.hpp"

namespace residua {

/// Residuals b(theta) = A theta + offset, with a Jacobian that need not be the true one.
struct DenseRows {
  Tensor a;
  Tensor offset;
  /// The linearisation claims C = slope A, so that rho is about 1 / slope.
  double slope = 1;
};

class DenseLinearisation final : public Linearisation {
 public:
  DenseLinearisation(Tensor b, Tensor c) : b_(std::move(b)), c_(std::move(c)) {}
  Tensor residual() const override { return b_; }
  Tensor apply(const Tensor& v) const override { return c_.mv(v); }
  Tensor apply_transposed(const Tensor& q) const override { return c_.t().mv(q); }

 private:
  Tensor b_;
  Tensor c_;
};

class DenseSupport final : public Support {
 public:
  explicit DenseSupport(DenseRows rows) : rows_(std::move(rows)) {}
  Tensor residual(const Tensor& theta) const override { return rows_.a.mv(theta) + rows_.offset; }
  std::unique_ptr<Linearisation> linearise(const Tensor& theta) const override {
    return std::make_unique<DenseLinearisation>(residual(theta), rows_.slope * rows_.a);
  }

 private:
  DenseRows rows_;
};

/// Gives `audit` when asked for `audit_rows` rows, and otherwise `support`.
struct DenseConstraints final : Constraints {
  static constexpr int64_t audit_rows = 7;
  DenseRows support;
  DenseRows audit;

  explicit DenseConstraints(const DenseRows& rows) : support(rows), audit(rows) {}
  std::unique_ptr<Support> draw(int64_t rows, const RandomStream& /*random*/) const override {
    return std::make_unique<DenseSupport>(rows == audit_rows ? audit : support);
  }
};

/// One equation and one condition, each with the loss mean(r^2) for r = A theta + offset.
struct DenseObjective final : Objective {
  std::vector<DenseRows> families;

  DenseObjective(RandomStream& random, int64_t parameters) {
    for (const int64_t rows : {5, 3}) {
      families.push_back({.a = random.normal({rows, parameters}), .offset = random.normal({rows})});
    }
  }

  Tensor residual(int k, const Tensor& theta) const {
    return DenseSupport(families[k]).residual(theta);
  }
  /// The gradient of mean(q r) for a constant q.
  Tensor pulled(int k, const Tensor& q) const { return families[k].a.t().mv(q) / q.size(0); }

  int64_t equations() const override { return 1; }
  FamilyEvaluation by_family(const Tensor& theta) const override {
    const Tensor r0 = residual(0, theta);
    const Tensor r1 = residual(1, theta);
    return {.losses = at::stack({r0.square().mean(), r1.square().mean()}),
            .gradients = at::stack({pulled(0, 2 * r0), pulled(1, 2 * r1)})};
  }
  Evaluation evaluate(const Tensor& theta, const Tensor& weights,
                      const std::vector<Tensor>& multipliers) const override {
    const auto [losses, gradients] = by_family(theta);
    const Tensor gradient = gradients.t().mv(weights);
    return {.losses = losses,
            .gradient = multipliers.empty() ? gradient : gradient + pulled(1, multipliers[1])};
  }
  std::vector<Tensor> fixed_residuals(const Tensor& theta) const override {
    return {at::zeros({0}, at::kDouble), residual(1, theta)};
  }
};

}  // namespace residua
