#pragma once

#include <vector>

#include "equation/program.hpp"
#include "solvers/discretization/differences/row_blocks.hpp"
#include "solvers/discretization/system.hpp"

namespace residua::differences {

/// One of a scheme's lists of rules, on a grid over the scheme's `space`. A state is [grid,
/// components], flattened.
class DifferenceSystem final : public DiscreteSystem {
 public:
  DifferenceSystem(const Scheme& scheme, const std::vector<Rule>& rules, const BoxGrid& grid,
                   MPI_Comm comm = MPI_COMM_SELF);

  Tensor residual(const Instant& at) override;
  /// Its pattern includes the diagonal.
  Matrix make_matrix() override;
  void linearise(const Instant& at, double shift, Mat matrix) override;
  double factor_cost() const override { return grid_.lines.size() > 1 ? 30 : 4; }
  bool is_linear() const override { return is_linear_; }
  Tensor algebraic_rows() const override;

 private:
  struct Block : RowBlock {
    Program residual;
    Program slopes;  ///< The residual's partial derivative for each term.
    bool adds_rate = false;
    Tensor points{};  ///< [rows, axes + columns], by columns.
  };

  /// `program` is one of the block's two.
  std::vector<Tensor> evaluate(const Program& program, const Block& block, const Instant& at) const;

  BoxGrid grid_;
  Unknowns unknowns_;
  bool is_linear_ = true;
  std::vector<Block> blocks_;
};

}  // namespace residua::differences
