#pragma once

#include <memory>

#include "solvers/tangent/steady/equation.hpp"

namespace residua {

/// PETSc's Cholesky factor of A + diag(shift), in nested-dissection order. It costs far more than
/// multigrid, but the same for every medium. Needs a live Runtime.
class SparseFactor {
 public:
  /// `shift` is framed and not negative.
  SparseFactor(const SteadyStencil<double>& stencil, const double* shift);
  ~SparseFactor();

  /// x = (A + diag(shift))^-1 b, on framed fields that are zero on the ring.
  void apply(const double* b, double* x);

 private:
  struct Objects;
  std::unique_ptr<Objects> objects_;
};

}  // namespace residua
