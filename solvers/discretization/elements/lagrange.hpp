#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/tensor.hpp"

namespace residua::elements {

/// A point of a triangle or tetrahedron by its barycentric coordinates. All but the first are the
/// reference coordinates.
using Barycentric = std::array<double, 4>;

/// The Lagrange polynomials of one degree on a simplex with evenly spaced nodes, by Silvester's
/// product formula. Unlike a PetscFE they need no Runtime, so a stored solution can be read
/// anywhere.
class Lagrange {
 public:
  static constexpr int max_degree = 6;
  /// A node's barycentric coordinates, times the degree.
  using Node = std::array<int, 4>;

  Lagrange(int dimension, int degree);

  int dimension() const { return dimension_; }
  int degree() const { return degree_; }
  int64_t size() const { return std::ssize(nodes_); }
  /// In lexicographic order.
  const std::vector<Node>& nodes() const { return nodes_; }
  int64_t index_of(const Node& node) const;
  /// The index of the node at a corner.
  int64_t corner(int k) const;
  /// Of the nodes. Shape: [size, dimension + 1].
  Tensor points() const;

  /// Each polynomial at a point, differentiated along up to two reference coordinates.
  void evaluate(const double* barycentric, std::span<const int> along, double* values) const;
  /// Shapes: [..., dimension + 1] -> [..., size].
  Tensor tabulate(const Tensor& barycentric, const std::vector<int>& along = {}) const;
  /// Along each reference coordinate. Shapes: [n, dimension + 1] -> [dimension, n, size].
  Tensor gradients(const Tensor& barycentric) const;

 private:
  int dimension_;
  int degree_;
  std::vector<Node> nodes_;
};

/// The determinants and inverses of 2 by 2 or 3 by 3 matrices. Shapes: [d, d, ...] -> [...], and
/// [d, d, ...].
std::pair<Tensor, Tensor> determinants_and_inverses(const Tensor& matrices);

}  // namespace residua::elements
