#pragma once

#include <vector>

#include "equation/program.hpp"
#include "solvers/reference/differences/mesh.hpp"

namespace residua::differences {

/// F(t, w, w'): one of a scheme's lists of rules, on a mesh. It solves nothing. Vectors are the
/// mesh's, a null w' stands for zero, and every call is collective.
class DiscreteEquations {
 public:
  /// The mesh must outlive it.
  DiscreteEquations(const Scheme& scheme, const std::vector<Rule>& rules, const Mesh& mesh);

  const Mesh& mesh() const { return mesh_; }
  /// Whether the Jacobian is the same for all w and w'.
  bool is_linear() const { return is_linear_; }

  /// One in each row that has no rate, and zero in the others.
  Vector algebraic_rows() const;

  /// f = F(t, w, w').
  void residual(double t, Vec w, Vec rate, Vec f);

  /// A matrix with the Jacobian's pattern, which includes the diagonal.
  Matrix make_matrix() const;
  /// matrix = dF/dw + shift dF/dw', exactly. `matrix` is from `make_matrix`.
  void jacobian(double t, Vec w, Vec rate, double shift, Mat matrix);

 private:
  /// A derivative at a block's points: sparse rows over a vector with ghosts.
  struct Term {
    bool of_rate = false;
    std::vector<int64_t> starts{0};
    std::vector<PetscInt> columns{};
    std::vector<double> weights{};
    /// Per point, the entry to subtract from the others, so that rounding leaves a constant's
    /// derivative zero. Empty for a value.
    std::vector<PetscInt> centres{};
  };

  /// The rows that one rule fills on this rank.
  struct Block {
    Program residual;
    Program slopes;  ///< The residual's partial derivative for each term.
    bool adds_rate = false;
    std::vector<Term> terms{};  ///< One for each of the residual's derivatives.
    Tensor points{};            ///< [rows, axes]
    std::vector<PetscInt> rows{};
    std::vector<PetscInt> ghosted_rows{};
  };

  Term make_term(const Derivative& derivative, const std::vector<Node>& nodes,
                 Closure closure) const;
  void load(Vec w, Vec rate);
  /// `program` is one of the block's two.
  std::vector<Tensor> evaluate(const Program& program, Block& block, double t) const;

  const Mesh& mesh_;
  Unknowns unknowns_;
  bool is_linear_ = true;
  std::vector<Block> blocks_;
  std::vector<double> state_;  ///< With ghosts, as is `rate_`.
  std::vector<double> rate_;
  Vector ghosted_;
};

}  // namespace residua::differences
