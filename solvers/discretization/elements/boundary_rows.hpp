#pragma once

#include "solvers/discretization/elements/integral.hpp"

namespace residua::elements {

/// The facets on which the same conditions hold.
struct BoundaryPiece {
  BoundaryForm form;
  Tensor cells;
  Tensor facets;  ///< The corner opposite each.
};

/// Throws NotCovered if a piece has the wrong conditions, or a condition has no piece.
std::vector<BoundaryPiece> boundary_pieces(const WeakForm& form, const ElementMesh& mesh);

/// The conditions on values. Each takes one row of each of its nodes. Where it joins components, as
/// u . n = 0 does, that row's equation is added to the others, so that they test the directions
/// which remain free.
class BoundaryRows {
 public:
  /// F[to] += weights F[from], where `from` has no row twice.
  struct Mixing {
    Tensor to;
    Tensor from;
    Tensor weights;
  };

  BoundaryRows(const ElementSpace& space, const std::vector<BoundaryPiece>& pieces);

  /// Shape: [unknowns], bool.
  const Tensor& is_replaced() const { return is_replaced_; }
  const std::vector<Mixing>& mixings() const { return mixings_; }

  /// Makes the equations' residuals into F.
  void apply(const Tensor& residual, const Instant& at);

  /// As for an Integral.
  void add_pattern(std::vector<SparsePattern>& patterns) const;
  void add_entries(std::vector<Tensor>& entries, const Instant& at);

 private:
  /// One piece's conditions at the nodes of each of its facets.
  struct Nodal {
    BoundIntegrand conditions;
    std::vector<Tensor> inputs;  // The unknowns. Shapes: [n].
    Tensor rows;                 // Those that they take, or -1. Shape: [conditions, n].
  };
  static std::vector<Tensor> inputs_of(const Nodal& nodal, const Instant& at);

  std::vector<Nodal> nodals_;
  Tensor is_replaced_;
  std::vector<Mixing> mixings_;
};

}  // namespace residua::elements
