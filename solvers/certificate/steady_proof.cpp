#include "solvers/certificate/steady_proof.hpp"

#include <numeric>
#include <utility>

namespace residua {
namespace {

const double* entries(const Tensor& framed) { return framed.const_data_ptr<double>(); }

Interval least_eigenvalue(const SteadyEquation& equation) {
  // M >= m I. On every layout, the least eigenvalue of an axis's second difference is
  // (4 / h^2) sin^2(pi h / 2L) >= 8 / L^2, and no face average is below min a.
  // The eigenvectors are sin(k pi x / L): on nodes they vanish at both walls, and on cell centres
  // they are odd about them, where a ghost value -u_P gives the wall's conductance 2 / h^2.
  // An offset of the walls lowers no conductance by more than its share.
  const auto least = [&](int axis) {
    const Interval length = equation.grid.lines[axis].length();
    const Interval bound = Interval(8) / (length * length);
    return equation.wall_offset > 0 ? bound * equation.wall_share<Interval>(axis) : bound;
  };
  return (least(0) + least(1)) * equation.diffusion.min().item<double>() + equation.lambda;
}

}  // namespace

SteadyProof::SteadyProof(const SteadyEquation& equation, Tensor q)
    : stencil_(equation),
      q_(std::move(q)),
      x_r_(at::zeros_like(q_)),
      shares_(at::outer(framed_shares(equation.grid, 0), framed_shares(equation.grid, 1))),
      shift_(q_.numel()),
      r_(q_.numel()),
      floor_(least_eigenvalue(equation)),
      cell_(cell_area<Interval>(equation.grid)) {
  const double* values = entries(q_);
  IntervalSum squares;
  for_unknowns(equation.grid, [&](int64_t p) {
    shift_[p] = stencil_.reaction(secant_share, values[p]);
    r_[p] = stencil_.defect(values, p);
    squares += r_[p] * r_[p];
  });
  const double rho = root_of(squares.total() / floor_).upper;
  residual_norms_ = {.whole = rho, .unsolved = rho};
}

template <class Load>
InverseNorms SteadyProof::norms(Load b, const double* x) const {
  IntervalSum solved;
  IntervalSum squares;
  for_unknowns(stencil_.grid(), [&](int64_t p) {
    const Interval load = b(p);
    const Interval s = load - (stencil_.diffusion(x, p) + shift_[p] * x[p]);
    solved += x[p] * (load + s);
    squares += s * s;
  });
  const Interval rest = squares.total() / floor_;
  return {.whole = root_of(solved.total() + rest).upper, .unsolved = root_of(rest).upper};
}

Tensor SteadyProof::residual() const {
  Tensor rounded = at::zeros_like(q_);
  auto* values = rounded.data_ptr<double>();
  for_unknowns(stencil_.grid(),
               [&](int64_t p) { values[p] = std::midpoint(r_[p].lower, r_[p].upper); });
  return rounded;
}

void SteadyProof::correct_by(Tensor x_r) {
  x_r_ = std::move(x_r);
  residual_norms_ = norms([&](int64_t p) { return r_[p]; }, entries(x_r_));
}

InverseNorms SteadyProof::difference_norms(const Tensor& y_i, const Tensor& y_j,
                                           const Tensor& x) const {
  const double* from = entries(y_i);
  const double* to = entries(y_j);
  return norms([&](int64_t p) { return Interval(to[p]) - from[p]; }, entries(x));
}

PairSums SteadyProof::pair_sums(const Tensor& y_i, const Tensor& y_j) const {
  const double* q = entries(q_);
  const double* x_r = entries(x_r_);
  const double* share = entries(shares_);
  const double* from = entries(y_i);
  const double* to = entries(y_j);
  IntervalSum gap;
  IntervalSum squares;
  IntervalSum drift;
  for (int64_t p = 0; p < std::ssize(r_); ++p) {
    const Interval difference = Interval(to[p]) - from[p];
    const Interval weighted = share[p] == 1 ? difference : difference * share[p];
    gap += weighted * ((Interval(q[p]) - from[p]) + (Interval(q[p]) - to[p]));
    squares += weighted * difference;
    drift += difference * x_r[p];
  }
  return {.gap = cell_ * gap.total(),
          .distance = root_of(cell_ * squares.total()),
          .drift = cell_ * drift.total()};
}

PairSums SteadyProof::sums_from_proxy(const Tensor& y) const {
  const double* q = entries(q_);
  const double* x_r = entries(x_r_);
  const double* share = entries(shares_);
  const double* to = entries(y);
  double squares = 0;
  double drift = 0;
  double drift_size = 0;
  for (int64_t p = 0; p < std::ssize(r_); ++p) {
    const double difference = to[p] - q[p];
    squares += difference * difference * share[p];
    drift += difference * x_r[p];
    drift_size += std::abs(difference * x_r[p]);
  }
  const Interval loss = cell_ * rounded_sum(squares, squares, std::ssize(r_));
  return {.gap = 0.0 - loss,
          .distance = root_of(loss),
          .drift = cell_ * rounded_sum(drift, drift_size, std::ssize(r_))};
}

}  // namespace residua
