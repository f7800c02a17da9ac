#pragma once
// Krogstad's exponential Runge-Kutta method of order four for w_t = L w + N(t, w), where L has a
// small matrix for each Fourier mode. It is exact for L and for a constant N, so only N' limits the
// steps. With phi_0(z) = exp(z) and phi_{k+1}(z) = (phi_k(z) - 1 / k!) / z at z = h L, and psi_k
// the same at z / 2:
//
//     a = psi_0 w + (h / 2) psi_1 N(w)
//     b = a + h psi_2 (N(a) - N(w))
//     c = e + 2 h phi_2 (N(b) - N(w)),        e = phi_0 w + h phi_1 N(w)
//     w <- e + h (2 phi_2 - 4 phi_3) (N(a) + N(b) - 2 N(w)) + h (4 phi_3 - phi_2) (N(c) - N(w))

#include <array>

#include "solvers/discretization/fourier/periodic_rates.hpp"

namespace residua {

/// phi_0 to phi_3 of a matrix.
using PhiFunctions = std::array<ModeMatrix, 4>;

/// By scaling and squaring. No mode's values depend on another's.
PhiFunctions phi_functions(const ModeMatrix& z);

/// The method's matrices for one step size, in the order in which they appear above.
struct ExponentialWeights {
  ExponentialWeights(const ModeMatrix& linear, double step);

  double h;
  std::array<ModeMatrix, 8> matrices;
};

/// Steps for a transform's cases, on its device. Nothing here reads back.
class ExponentialSteps {
 public:
  ExponentialSteps(const ExponentialWeights& weights, const BandTransform& transform);

  /// w at t + h, from w at t.
  Modes operator()(PeriodicRates& rates, double t, const Modes& w) const;

 private:
  double h_;
  std::array<ModeOperator, 8> operators_;
};

}  // namespace residua
