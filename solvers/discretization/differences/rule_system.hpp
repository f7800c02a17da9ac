#pragma once

#include <array>
#include <memory>
#include <vector>

#include "solvers/discretization/differences/compiled_scheme.hpp"
#include "solvers/discretization/differences/row_blocks.hpp"
#include "solvers/discretization/plain_system.hpp"
#include "solvers/petsc/sparse_matrix.hpp"

namespace residua::differences {

/// Which rows of a system, and with them the unknowns of the same numbers.
enum class RowSet { all, algebraic };

/// A CompiledScheme on one grid, for one case after another. The scheme must outlive it.
///
/// Where a component has a free constant, the mean of that component, times a small factor, is
/// added to its equation. So the constant takes up what the discrete sources leave unbalanced.
class RuleSystem {
 public:
  RuleSystem(const CompiledScheme& compiled, BoxGrid grid, Accuracy accuracy = Accuracy::fourth);

  const CompiledScheme& compiled() const { return compiled_; }
  const BoxGrid& grid() const { return grid_; }
  const std::vector<PetscInt>& rows(RowSet set) const { return part(set).rows; }
  /// By row, the rule that fills it.
  std::vector<std::size_t> rules_by_row() const;

  /// Takes up a case. Shape of each column: the grid's.
  void bind(const Parameters& parameters, const std::vector<Tensor>& columns);

  /// The states are whole, and `f` has only those rows.
  void residual(RowSet set, const PlainInstant& at, Values f);
  /// dF/dw + shift dF/dw', but with each free constant's term on the diagonal.
  SparseMatrix& linearise(RowSet set, const PlainInstant& at, double shift);
  bool has_fixed_jacobian(RowSet set) const { return part(set).has_fixed_jacobian; }
  /// Of an explicit scheme: w', with zero in the algebraic rows.
  void rates(double t, ConstValues w, Values rate);

  /// In the grid's quadrature, and without free constants. `w` has only those rows.
  double norm(RowSet set, ConstValues w) const;

  /// About the share of the error that a Newton step leaves for the sake of free constants. Such a
  /// constant, times this, is about how far the unbalanced sources would move its component.
  static constexpr double free_share = 1e-3;

 private:
  struct Block : RowBlock {
    RuleKernels kernels;
    bool adds_rate = false;
    int free_component = -1;
    double free_factor = 0;  ///< Zero until a case is first linearised.
  };
  struct Part {
    std::vector<std::size_t> blocks{};
    std::vector<PetscInt> rows{};
    std::vector<PetscInt> numbers{};  ///< By row of the whole, or -1.
    std::vector<double> weights{};
    bool has_fixed_jacobian = true;
    /// Where each entry of the blocks' terms goes among the matrix's values, or -1.
    std::vector<PetscInt> slots{};
    std::unique_ptr<SparseMatrix> matrix{};
  };

  const Part& part(RowSet set) const { return parts_.at(static_cast<int>(set)); }
  Part& part(RowSet set) { return parts_.at(static_cast<int>(set)); }
  void select_rows(RowSet set);
  void make_matrix(Part& chosen) const;
  /// One of the block's kernels. The results last until the next call.
  const double* evaluate(Kernel& kernel, const Block& block, const PlainInstant& at);
  double mean_of(int component, const double* w) const;
  void add_free_terms(Block& block, const Part& chosen) const;

  const CompiledScheme& compiled_;
  BoxGrid grid_;
  int64_t components_;
  Tensor coordinates_;  // [lines, points]
  std::vector<Block> blocks_;
  std::array<Part, 2> parts_;
  std::vector<double> terms_;
  std::vector<const double*> inputs_;
  std::vector<double> results_;
};

}  // namespace residua::differences
