#pragma once

#include <array>
#include <vector>

#include "equation/program.hpp"
#include "solvers/discretization/differences/scheme.hpp"
#include "solvers/discretization/differences/stencil.hpp"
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
  /// A node's number along each line.
  using Node = std::array<int64_t, max_axes>;

  /// A derivative at a block's points: sparse rows over the state, or over its rate.
  struct Term {
    bool of_rate = false;
    std::vector<int64_t> starts{0};
    std::vector<PetscInt> columns{};
    std::vector<double> weights{};
    /// Per point, the entry to subtract from the others, so that rounding leaves a constant's
    /// derivative zero. Empty for a value.
    std::vector<PetscInt> centres{};
  };

  /// What one rule adds to its rows on this rank. A jump condition has a block for each side.
  struct Block {
    Program residual;
    Program slopes;  ///< The residual's partial derivative for each term.
    bool adds_rate = false;
    Closure closure = Closure::stable;
    std::vector<PetscInt> rows{};
    std::vector<Node> nodes{};  ///< Where each row is evaluated.
    Tensor points{};            ///< [rows, axes + columns], by columns.
    std::vector<Term> terms{};  ///< One for each of the residual's derivatives.
  };

  Block compile(const Rule& rule, const Parameters& parameters);
  void assign_rows(const std::vector<Rule>& rules, const Parameters& parameters);
  /// A node's place in the flattened grid, around any periodic line.
  int64_t index_of(const Node& node) const;
  Term make_term(const Derivative& derivative, const std::vector<Node>& nodes,
                 Closure closure) const;
  /// `program` is one of the block's two.
  std::vector<Tensor> evaluate(const Program& program, const Block& block, const Instant& at) const;

  BoxGrid grid_;
  Unknowns unknowns_;
  bool is_linear_ = true;
  std::vector<Block> blocks_;
};

}  // namespace residua::differences
