#pragma once

#include <memory>
#include <vector>

#include "solvers/discretization/differences/rule_system.hpp"
#include "solvers/discretization/grid_map.hpp"

namespace residua::differences {

/// An approximate inverse of a scheme's Jacobian on an even grid in a plane: a V-cycle over its
/// rules on ever coarser grids, with incomplete LU to smooth. It takes differences of second order,
/// since beside a condition on a slope that smoother diverges for those of the fourth.
class VCycle {
 public:
  VCycle(const CompiledScheme& compiled, const BoxGrid& grid);

  /// Whether the grid is of that kind, and too large for sparse LU to be the cheaper.
  static bool suits(const BoxGrid& grid);

  /// As those of a RuleSystem. `linearise` returns false at a singular matrix.
  void bind(const Parameters& parameters, const std::vector<Tensor>& columns);
  bool linearise(const PlainInstant& at, double shift);

  /// x ~ J^-1 b.
  void apply(ConstValues b, Values x);

 private:
  /// A coarse unknown's share in a fine one, and the fine row's in the coarse row.
  struct Link {
    PetscInt fine = 0;
    PetscInt coarse = 0;
    float prolongs = 0;
    float restricts = 0;
  };

  void link_to_coarser();

  RuleSystem rules_;
  SparseMatrix* matrix_ = nullptr;
  std::unique_ptr<VCycle> coarser_;  // Null on the coarsest grid, which is solved exactly.
  GridMap average_;
  std::vector<Link> links_;
  std::vector<double> left_;  // What a cycle leaves of its right-hand side.
  std::vector<double> smoothed_;
  std::vector<double> coarse_load_;
  std::vector<double> coarse_solution_;
};

}  // namespace residua::differences
