#pragma once
// What every discretisation supplies, and all that an integrator asks of it.

#include <stdexcept>

#include "solvers/petsc/linear_solves.hpp"

namespace residua {

/// A problem lies outside what a discretisation assumes. The message says how.
class NotCovered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arguments of F(t, w, w'). An undefined rate stands for zero.
struct Instant {
  double t = 0;
  Tensor w{};
  Tensor rate{};
};

/// F(t, w, w') = 0 in n unknowns, side conditions included. A steady system reads w alone.
///
/// A state is a contiguous float64 tensor of shape [n], whole on every rank; a rank computes its
/// own `rows` of F. An object serves one thread. Calls that take or make a PETSc object need a
/// PetscLock, and are collective.
class DiscreteSystem {
 public:
  DiscreteSystem(const DiscreteSystem&) = delete;
  DiscreteSystem& operator=(const DiscreteSystem&) = delete;
  virtual ~DiscreteSystem() = default;

  const Partition& rows() const { return rows_; }

  /// The inner product of values at the system's points: <a, b> = sum(weights a b).
  const Tensor& weights() const { return weights_; }
  /// A new state from values at the points, and back. Shapes: that of `weights` <-> [n].
  virtual Tensor from_points(const Tensor& values);
  virtual Tensor to_points(const Tensor& w) { return w.view(weights_.sizes()); }

  /// This rank's rows of F.
  virtual Tensor residual(const Instant& at) = 0;

  /// A matrix for `linearise` to fill. It must not outlive the system.
  virtual Matrix make_matrix() = 0;
  /// matrix = dF/dw + shift dF/dw'. Where the matrix is a shell, all of the system's are the same.
  virtual void linearise(const Instant& at, double shift, Mat matrix) = 0;
  /// Sets up the linear solver that suits that matrix.
  virtual void choose_solver(KSP krylov, Mat /*matrix*/) { use_direct_solves(krylov); }
  /// Roughly how many solves one factorisation costs.
  virtual double factor_cost() const { return 1; }

  /// Whether the linearisation is the same for all w and w'.
  virtual bool is_linear() const { return false; }
  /// One in each of this rank's rows that has no rate, and zero in the others.
  virtual Tensor algebraic_rows() const;

 protected:
  DiscreteSystem(Partition rows, Tensor weights)
      : rows_(std::move(rows)), weights_(std::move(weights)) {}

 private:
  Partition rows_;
  Tensor weights_;
};

/// F = w' - L w - N(t, w) in one process, where L is constant, block diagonal and may be stiff.
/// Explicit steps need this form, and no PETSc object.
class SemilinearSystem : public DiscreteSystem {
 public:
  /// The diagonal blocks of L. Shape: [n / b, b, b], contiguous; undefined for zero.
  const Tensor& linear_blocks() const { return linear_blocks_; }

  /// out = N(t, w).
  virtual void rest(double t, ConstValues w, Values out) = 0;
  /// out = N'(t, w) z, at the t and w of the last `rest`.
  virtual void tangent(ConstValues z, Values out) = 0;

  Tensor residual(const Instant& at) final;
  Matrix make_matrix() final { return shell_matrix(rows().size(), product_); }
  void linearise(const Instant& at, double shift, Mat matrix) override;
  /// GMRES, preconditioned on the right, so that its tolerances concern the true residual.
  void choose_solver(KSP krylov, Mat matrix) override;

  static constexpr double relative_tolerance = 1e-10;
  static constexpr double absolute_tolerance = 1e-11;
  static constexpr int most_iterations = 100;

 protected:
  SemilinearSystem(int64_t size, Tensor weights);

  void set_linear_blocks(const Tensor& blocks);
  double shift() const { return shift_; }

 private:
  /// y <- a x - L x - y.
  void complete(double a, ConstValues x, Values y) const;

  Tensor linear_blocks_;
  double shift_ = 0;
  LinearMap product_;
};

/// v <- B v for each of the states that v holds in turn, where B has these diagonal blocks.
void multiply_blocks(const Tensor& blocks, Values v);

}  // namespace residua
