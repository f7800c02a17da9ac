#pragma once

#include "solvers/discretization/elements/element_space.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::elements {

/// An integrand at some points, to which its kernels are bound.
class BoundIntegrand {
 public:
  /// Shapes: [n, axes], and [n, dimension] or undefined.
  BoundIntegrand(Integrand integrand, Tensor points, Tensor normals, const Parameters& parameters);

  const Integrand& integrand() const { return integrand_; }
  void bind(const Parameters& parameters);

  /// Each input has n contiguous values. Shapes: [tests, n], and [pairs, n].
  Tensor values(double t, const std::vector<Tensor>& inputs);
  Tensor slopes(double t, const std::vector<Tensor>& inputs);

 private:
  Integrand integrand_;
  Tensor points_;
  Tensor normals_;
};

/// Entries of a sparse matrix, of which repeated ones add up. Shapes: [n] each, int64.
struct SparsePattern {
  Tensor rows;
  Tensor columns;
};

/// Terms integrated over some cells, or over one facet of each, by Gauss quadrature.
class Integral {
 public:
  /// `facets`, unless undefined, has the corner opposite each. Shapes: [n], [n], int64.
  Integral(const ElementSpace& space, const std::vector<WeakTerm>& terms, const Tensor& cells,
           const Tensor& facets = {});

  void bind(const Parameters& parameters) { integrand_->bind(parameters); }

  /// Adds its part of F. Shape: [unknowns].
  void add_to(const Tensor& residual, const Instant& at);

  /// Append its part of dF/dw + shift dF/dw', in the same order.
  void add_pattern(std::vector<SparsePattern>& patterns) const;
  void add_entries(std::vector<Tensor>& entries, const Instant& at, double shift);

 private:
  /// At the quadrature points. Shapes: [n, points] each.
  std::vector<Tensor> inputs_at(const Instant& at) const;
  /// How an operand combines a function's value and reference slopes: the first of those that it
  /// takes, and their weights. Shape: [1 or dimension, n, points].
  std::pair<int64_t, Tensor> lift(const Operand& operand) const;

  /// By component: values and reference slopes. Shape: [1 + dimension, points, basis].
  std::vector<Tensor> tables_;
  std::vector<Tensor> unknowns_;  // By component. Shape: [n, basis].
  Tensor inverses_;               // d xi_r / d x_a. Shape: [a, r, n, points].
  Tensor weights_;                // [n, points]
  std::optional<BoundIntegrand> integrand_;
  /// The indices of the slopes, by the components of their row and column.
  std::map<std::pair<int, int>, std::vector<int64_t>> blocks_;
};

}  // namespace residua::elements
