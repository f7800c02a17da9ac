#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/factored_metric.hpp"
#include "core/random.hpp"
#include "core/tensor.hpp"

namespace residua {

/// m weighted residuals b = sqrt(W) r and their Jacobian C = db/dtheta, at one theta. The energy is
/// Phi = b'b / 2. Tensors have the parameters' type and device.
class Linearisation {
 public:
  virtual ~Linearisation() = default;

  /// b. Shape: [m].
  virtual Tensor residual() const = 0;
  /// C v. Shapes: [P] -> [m].
  virtual Tensor apply(const Tensor& v) const = 0;
  /// C'q. Shapes: [m] -> [P].
  virtual Tensor apply_transposed(const Tensor& q) const = 0;
  /// Some columns of C, which may share its memory; by default from a product for each.
  /// Shapes: [K], int64, rising and on the CPU -> [m, K].
  virtual Tensor columns(const Tensor& chosen) const;
  /// The lower triangle of C C', in a new tensor; by default from m products with each. Entries
  /// above the diagonal mean nothing. Shape: [m, m].
  virtual Tensor gram() const;
  /// The same for C'C, if C has fewer columns than rows and is at hand as a matrix. Shape: [P, P].
  virtual std::optional<Tensor> normal_matrix_if_smaller() const { return std::nullopt; }
  /// The same for C B C', but only if it costs less than so many `products` C B C'q.
  virtual std::optional<Tensor> gram_if_cheaper(const FactoredMetric& /*metric*/,
                                                int64_t /*products*/) const {
    return std::nullopt;
  }
  /// Whether the products only queue work on the device, so that a CUDA graph can record them.
  virtual bool is_recordable() const { return false; }
};

/// A fixed choice of m rows, each one residual at one point, with their weights.
class Support {
 public:
  virtual ~Support() = default;

  /// b(theta). Shapes: [P] -> [m].
  virtual Tensor residual(const Tensor& theta) const = 0;
  virtual std::unique_ptr<Linearisation> linearise(const Tensor& theta) const = 0;
  /// The same for a direct solve: in float64 whatever theta's type, if the support can. Its
  /// `residual` tells which.
  virtual std::unique_ptr<Linearisation> linearise_precisely(const Tensor& theta) const {
    return linearise(theta);
  }
  /// How many consecutive rows each family has, or nothing if they are all of one.
  virtual std::vector<int64_t> family_rows() const { return {}; }
};

/// All the residuals that training should drive to zero.
class Constraints {
 public:
  virtual ~Constraints() = default;

  /// About `rows` fresh rows, chosen by `random` alone. The support may refer to these constraints.
  virtual std::unique_ptr<Support> draw(int64_t rows, const RandomStream& random) const = 0;
  /// The same, but chosen from `pool` times as many with a preference for those whose residual at
  /// theta is large, if the constraints can. Their weights do not make up for the preference.
  virtual std::unique_ptr<Support> draw_where_large(int64_t rows, const RandomStream& random,
                                                    const Tensor& /*theta*/,
                                                    int64_t /*pool*/) const {
    return draw(rows, random);
  }
};

/// Phi = b'b / 2, in float64. Shapes: [m] -> [].
inline Tensor energy(const Tensor& b) { return dot64(b, b) / 2; }

}  // namespace residua
