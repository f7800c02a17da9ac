#pragma once

#include <functional>
#include <vector>

#include "solvers/petsc/partition.hpp"

namespace residua {

/// The LU factors, in nested-dissection order, of a symmetric matrix that couples each entry of an
/// [nx, ny] array to its four neighbours. Needs a live Runtime, and serves one thread.
class FivePointFactor {
 public:
  /// Minus the matrix's entry between p and the next one along an axis.
  using Conductance = std::function<double(int axis, int64_t p)>;

  FivePointFactor(int64_t nx, int64_t ny, const Conductance& conductance);

  /// The sum of the conductances from entry p to its neighbours.
  double coupling(int64_t p) const { return couplings_[p]; }

  /// Returns false at a pivot of at most `negligible`.
  bool factor(const std::function<double(int64_t p)>& diagonal, double negligible = 0);

  /// Where the next `solve` takes its right-hand side from.
  Values load() { return load_; }
  /// Needs no PetscLock.
  ConstValues solve();

 private:
  std::vector<double> couplings_;
  std::vector<double> load_;
  std::vector<double> solution_;
  Vector load_vector_;
  Vector solution_vector_;
  Matrix matrix_;
  Matrix factors_;
  MatFactorInfo options_{};
};

}  // namespace residua
