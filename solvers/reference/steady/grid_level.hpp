#pragma once

#include <petscdmda.h>

#include "solvers/petsc/handles.hpp"
#include "solvers/tangent/steady/equation.hpp"

namespace residua {

using OwnedVector = Owned<Vec, VecDestroy>;
using OwnedMatrix = Owned<Mat, MatDestroy>;

/// A stationary equation on one grid of nodes, with its unknowns on a DMDA. Each rank owns whole
/// lines of constant x, so PETSc's order of the unknowns is the natural one, and a rank's part with
/// its ghosts is a framed field. All calls are collective.
class GridLevel {
 public:
  /// The grid needs a line of unknowns for each rank. The matrix is multiplied by `weight`.
  GridLevel(MPI_Comm comm, const SteadyEquation& equation, double weight);

  OwnedVector vector() const;
  /// Sets a vector to the unknowns of a field on the whole grid.
  void scatter(const Tensor& field, Vec to) const;
  /// The field on the whole grid, zero on the walls, on every rank.
  Tensor gather(Vec from) const;

  /// r = F(u).
  void defect(Vec u, Vec r) const;

  /// weight A + diag(`shift()`), as of the last `update_matrix()`.
  Mat matrix() const { return matrix_.get(); }
  Vec shift() const { return shift_.get(); }
  void update_matrix() const;

  /// Bilinear interpolation from a coarser grid, whose nodes need not be among this one's.
  OwnedMatrix interpolation_from(const GridLevel& coarse) const;

 private:
  int64_t line_length() const { return grid_.points[1] - 2; }
  /// Calls visit(i, j, p) for this rank's unknowns in order: node (i + 1, j + 1) of the whole grid,
  /// and entry p of the framed part.
  template <class Visit>
  void for_own(Visit visit) const;
  /// An empty matrix from the unknowns of `columns` to this level's, with room for five a row.
  OwnedMatrix sparse_matrix(const GridLevel& columns) const;
  void assemble(double weight);

  MPI_Comm comm_;
  SteadyGrid grid_;
  Owned<DM, DMDestroy> array_;
  DMDALocalInfo part_;
  SteadyStencil<double> stencil_;  // Of this rank's part.
  OwnedMatrix matrix_;
  OwnedVector diagonal_;  // Of weight A.
  OwnedVector shift_;
  OwnedVector with_ghosts_;
};

}  // namespace residua
