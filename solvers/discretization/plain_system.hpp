#pragma once

#include "solvers/petsc/partition.hpp"

namespace residua {

/// The arguments of F(t, w, w'). A null rate stands for zero.
struct PlainInstant {
  double t = 0;
  const double* w = nullptr;
  const double* rate = nullptr;
};

/// F(t, w, w') = 0 on plain arrays in one process, with linear solves of its own, which may be
/// rough. It serves the many small solves of a ranking, which a DiscreteSystem's tensors and
/// PETSc's drivers would outweigh. An object serves one thread, and needs a live Runtime.
class PlainSystem {
 public:
  virtual ~PlainSystem() = default;

  virtual int64_t size() const = 0;
  virtual double norm(ConstValues w) const = 0;
  virtual void residual(const PlainInstant& at, Values f) = 0;

  /// Sets J = dF/dw + shift dF/dw'. Returns false if it is singular.
  virtual bool linearise(const PlainInstant& at, double shift) = 0;
  /// x ~ J^-1 b. Returns false if that fails.
  virtual bool solve(ConstValues b, Values x) = 0;
  /// The share of its error that a solve may leave.
  virtual double solve_error() const = 0;
  /// Whether J is the same for all t, w and w'.
  virtual bool has_fixed_jacobian() const = 0;
};

}  // namespace residua
