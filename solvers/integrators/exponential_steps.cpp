#include "solvers/integrators/exponential_steps.hpp"

#include <cmath>

namespace residua {
namespace {

/// Taylor's series to this power gives phi_3 to rounding error while |z| <= 1.
constexpr int taylor_degree = 14;
constexpr int most_squarings = 200;

double factorial(int n) { return std::tgamma(n + 1); }

/// phi_k(2 z) = (phi_0 phi_k + sum_{j = 1..k} phi_j / (k - j)!) / 2^k
PhiFunctions at_twice(const PhiFunctions& phi) {
  const ModeMatrix sum = phi[0] + ModeMatrix::identity(phi[0].rows());
  return {phi[0] * phi[0], 0.5 * (sum * phi[1]), 0.25 * (sum * phi[2] + phi[1]),
          0.125 * (sum * phi[3] + phi[2] + 0.5 * phi[1])};
}

/// a where the mask holds, and otherwise b, which has no entry that a lacks.
ModeMatrix chosen_by(const Tensor& mask, const ModeMatrix& a, const ModeMatrix& b) {
  ModeMatrix choice(a.rows(), a.columns());
  for (int i = 0; i < a.rows(); ++i) {
    for (int j = 0; j < a.columns(); ++j) {
      if (!a(i, j).defined()) continue;
      choice.add(i, j, b(i, j).defined() ? a(i, j).where(mask, b(i, j)) : a(i, j).where(mask, 0));
    }
  }
  return choice;
}

/// a + scale b, for fields that are zero in the same places.
Modes plus_scaled(Modes a, double scale, const Modes& b) {
  for (std::size_t c = 0; c < a.size(); ++c) {
    if (a[c].defined()) a[c] = a[c].add(b[c], scale);
  }
  return a;
}

}  // namespace

PhiFunctions phi_functions(const ModeMatrix& z) {
  // The size of z is that of its square's root, since the entries of a wave differ in their units.
  const int m = z.rows();
  const ModeMatrix square = z * z;
  Tensor size = at::zeros({}, at::kDouble);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < m; ++j) {
      if (square(i, j).defined()) size = size + square(i, j).abs();
    }
  }
  const Tensor squarings = (size.log2() / 2).ceil().nan_to_num(0).clamp(0, most_squarings);
  const Tensor scale = (-squarings).exp2();
  const ModeMatrix small = z.mapped([&](const Tensor& entry) { return entry * scale; });

  PhiFunctions phi;
  ModeMatrix sum = ModeMatrix::identity(m, 1 / factorial(taylor_degree + 3));
  for (int k = taylor_degree + 2; k >= 0; --k) {
    sum = small * sum + ModeMatrix::identity(m, 1 / factorial(k));
    if (k < std::ssize(phi)) phi[k] = sum;
  }
  for (int done = 0, most = squarings.max().item<int>(); done < most; ++done) {
    const PhiFunctions twice = at_twice(phi);
    const Tensor is_due = squarings > done;
    for (std::size_t k = 0; k < phi.size(); ++k) phi[k] = chosen_by(is_due, twice[k], phi[k]);
  }
  return phi;
}

ExponentialWeights::ExponentialWeights(const ModeMatrix& linear, double step) : h(step) {
  const PhiFunctions psi = phi_functions(h / 2 * linear);
  const PhiFunctions phi = at_twice(psi);
  matrices = {psi[0],
              h / 2 * psi[1],
              h * psi[2],
              2 * h * phi[2],
              phi[0],
              h * phi[1],
              2 * h * phi[2] + -4 * h * phi[3],
              4 * h * phi[3] + -h * phi[2]};
}

ExponentialSteps::ExponentialSteps(const ExponentialWeights& weights,
                                   const BandTransform& transform)
    : h_(weights.h) {
  for (std::size_t k = 0; k < operators_.size(); ++k) {
    operators_[k] = {weights.matrices[k], transform};
  }
}

Modes ExponentialSteps::operator()(PeriodicRates& rates, double t, const Modes& w) const {
  const auto& [half, into_a, into_b, into_c, whole, into_e, of_middle, of_end] = operators_;
  const Modes n = rates(t, w);
  const auto change = [&](double time, const Modes& stage) {
    return plus_scaled(rates(time, stage), -1, n);
  };
  const Modes a = into_a(n, half(w));
  const Modes at_a = change(t + h_ / 2, a);
  const Modes at_b = change(t + h_ / 2, into_b(at_a, a));
  const Modes e = into_e(n, whole(w));
  const Modes at_c = change(t + h_, into_c(at_b, e));
  return of_end(at_c, of_middle(plus_scaled(at_a, 1, at_b), e));
}

}  // namespace residua
