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

/// One loss with the same gradient everywhere.
struct LinearObjective final : Objective {
  Tensor gradient;

  Evaluation evaluate(const Tensor& theta, const Tensor& weights) const override {
    return {.losses = gradient.dot(theta).view(1), .gradient = weights[0] * gradient};
  }
  Tensor family_gradients(const Tensor& /*theta*/) const override { return gradient.unsqueeze(0); }
};

}  // namespace residua
