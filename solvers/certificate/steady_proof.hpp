#pragma once
// The terms of the certificate's inequality, in intervals. steady_certifier.cpp proves it.
// All fields are framed, and all of this is valid only while an IeeeArithmetic lives.

#include <vector>

#include "solvers/certificate/interval.hpp"
#include "solvers/discretization/elliptic/equation.hpp"

namespace residua {

/// u^2 + u q + q^2 >= (3/4) q^2.
inline constexpr double secant_share = 0.75;

/// Upper bounds, from an x with s = b - M x. Since |b|_*^2 = x'(b + s) + |s|_*^2 and M >= m I, no
/// solver need be trusted.
struct InverseNorms {
  double whole = 0;     ///< |b|_* <= sqrt(x'(b + s) + s's / m).
  double unsolved = 0;  ///< |s|_* <= sqrt(s's / m).
};

/// Sums over a whole framed field in the task's quadrature, walls included.
struct PairSums {
  Interval gap;       ///< G_ij(q) = <y_j - y_i, (q - y_i) + (q - y_j)>.
  Interval distance;  ///< |y_j - y_i|.
  Interval drift;     ///< x_r'g.
};

/// The matrix M at one q, and what can be proved about M^-1 without inverting it. A guess x must be
/// finite, and zero on the ring.
class SteadyProof {
 public:
  /// q is zero on the ring. It starts from x_r = 0.
  SteadyProof(const SteadyEquation& equation, Tensor q);

  const Tensor& q() const { return q_; }
  /// m.
  Interval floor() const { return floor_; }
  /// hx hy.
  Interval cell() const { return cell_; }
  /// The quadrature in units of a cell. Exact: 1, 1/2 or 1/4.
  const Tensor& shares() const { return shares_; }

  /// r = F(q), rounded.
  Tensor residual() const;
  /// Takes x_r, a guess at M^-1 r.
  void correct_by(Tensor x_r);
  /// Of r: `whole` is rho.
  InverseNorms residual_norms() const { return residual_norms_; }

  /// Of y_j - y_i at the unknowns, given a guess at M^-1 (y_j - y_i).
  InverseNorms difference_norms(const Tensor& y_i, const Tensor& y_j, const Tensor& x) const;
  PairSums pair_sums(const Tensor& y_i, const Tensor& y_j) const;
  /// The same for the pair (q, y), several times faster.
  PairSums sums_from_proxy(const Tensor& y) const;

 private:
  /// `b(p)` encloses entry p of b.
  template <class Load>
  InverseNorms norms(Load b, const double* x) const;

  SteadyStencil<Interval> stencil_;
  Tensor q_;
  Tensor x_r_;
  Tensor shares_;
  std::vector<Interval> shift_;
  std::vector<Interval> r_;
  Interval floor_;
  Interval cell_;
  InverseNorms residual_norms_;
};

}  // namespace residua
