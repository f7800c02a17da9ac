// Tensor operations and solves only propose vectors x. Whatever a bound rests on is evaluated in
// intervals, from the equation's own doubles, or has an a priori bound on its rounding.
//
// The header's inequality needs a > 0, lambda >= 0 and gamma >= 0. Proof: on every grid A is
// symmetric with positive conductances, so F is the gradient of a strictly convex, coercive
// function, and has one zero u. With e = u - q, the difference of the two defects is
//
//     (A + lambda + gamma diag(u^2 + u q + q^2)) e = -r.
//
// Since u^2 + u q + q^2 >= 0.75 q^2, it follows that e'M e <= -r'e: in the norm of M, e lies within
// rho / 2 of -M^-1 r / 2. e is zero on the walls, and every unknown has the weight hx hy, so
// G_ij(u) - G_ij(q) = 2 g'e whatever the models' wall values. Cauchy-Schwarz ends the proof.
//
// It implies the ranking paper's |G_ij(u) - G_ij(q)| <= 2 rho kappa, which is twice as wide.
// `GapBounds::bound` is that, plus the rounding of `gap` and the discrepancy term.

#include "solvers/certificate/steady_certifier.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "core/error.hpp"
#include "solvers/certificate/pair_products.hpp"
#include "solvers/certificate/steady_proof.hpp"
#include "solvers/discretization/elliptic/elliptic_solver.hpp"

namespace residua {
namespace {

bool is_finite(const Tensor& tensor) { return std::isfinite(tensor.abs().max().item<double>()); }

bool meets_assumptions(const SteadyEquation& equation) {
  const BoxGrid& grid = equation.grid;
  return equation.lambda >= 0 && equation.gamma >= 0 &&
         equation.diffusion.min().item<double>() > 0 && grid.lines[0].length() > 0 &&
         grid.lines[1].length() > 0 && grid.lines[0].cells() >= 2 && grid.lines[1].cells() >= 2;
}

/// A guess made fit for use: finite, and zero on the ring.
Tensor admitted(const Tensor& guess) {
  const Tensor x = without_ring(guess);
  return is_finite(x) ? x : at::zeros_like(x);
}

/// Guesses at M^-1 (y_j - y_i) for all pairs, from one solve per vector of an orthonormal basis. So
/// a close pair is solved as accurately, for its size, as a distant one. The basis spans the
/// y_k - q, so that a wild candidate spoils no pair but its own.
class PairSolutions {
 public:
  PairSolutions(const TrialSolve& solve, const Tensor& q, const std::vector<Tensor>& y)
      : shape_(q.sizes().vec()) {
    std::vector<Tensor> columns;
    for (const Tensor& each : y) {
      const Tensor column = admitted(each - q).flatten();
      columns.push_back(std::isfinite(column.norm().item<double>()) ? column : column * 0);
    }
    const auto [basis, coordinates] = at::linalg_qr(at::stack(columns).t());
    std::vector<Tensor> solutions;
    for (const Tensor& b : basis.unbind(1)) {
      solutions.push_back(admitted(solve(without_ring(b.reshape(shape_)))).flatten());
    }
    solutions_ = at::stack(solutions).t();
    coordinates_ = coordinates.t();
  }

  Tensor between(int64_t i, int64_t j) const {
    return admitted(solutions_.mv(coordinates_[j] - coordinates_[i]).view(shape_));
  }

 private:
  std::vector<int64_t> shape_;
  Tensor solutions_;    // [framed entries, basis].
  Tensor coordinates_;  // [N, basis].
};

GapBounds nothing_proved(int64_t count) {
  const auto filled = [&](double value) {
    return at::full({count, count}, value, at::kDouble).fill_diagonal_(0);
  };
  return {.lower = filled(-HUGE_VAL),
          .upper = filled(HUGE_VAL),
          .gap = filled(NAN),
          .bound = filled(HUGE_VAL),
          .rho = HUGE_VAL};
}

/// What is proved of one pair.
struct PairBound {
  Interval interval;
  double gap = 0;
  double bound = 0;
  /// The least radius that sharper work on the pair's own terms could give.
  double least_radius = 0;
};

/// G_ij(q) - x_r'g +- ((rho + |s_r|_*) kappa + 2 eps |y_j - y_i|), with kappa = hx hy |y_j -
/// y_i|_*.
PairBound pair_bound(const SteadyProof& proof, const PairSums& sums, Interval inverse_norm,
                     double discrepancy) {
  const auto [rho, unsolved] = proof.residual_norms();
  const Interval kappa = proof.cell() * inverse_norm;
  const Interval allowance = sums.distance * discrepancy * 2.0;
  const Interval radius = (Interval(rho) + unsolved) * kappa + allowance;
  const Interval rounding = Interval(sums.gap.upper) - sums.gap.lower;
  return {.interval = sums.gap - sums.drift + Interval(-radius.upper, radius.upper),
          .gap = std::midpoint(sums.gap.lower, sums.gap.upper),
          .bound = (kappa * rho * 2.0 + allowance + rounding).upper,
          .least_radius = radius.lower};
}

/// From the pair's own fields, given a guess at M^-1 (y_j - y_i).
PairBound sharp_bound(const SteadyProof& proof, const Tensor& y_i, const Tensor& y_j,
                      const Tensor& x, double discrepancy) {
  return pair_bound(proof, proof.pair_sums(y_i, y_j), proof.difference_norms(y_i, y_j, x).whole,
                    discrepancy);
}

/// Fills entries (i, j) and (j, i), since G_ji = -G_ij.
class PairRecorder {
 public:
  explicit PairRecorder(const GapBounds& bounds)
      : lower_(bounds.lower.accessor<double, 2>()),
        upper_(bounds.upper.accessor<double, 2>()),
        gap_(bounds.gap.accessor<double, 2>()),
        bound_(bounds.bound.accessor<double, 2>()) {}

  void operator()(int64_t i, int64_t j, const PairBound& pair) {
    if (!pair.interval.is_finite()) return;
    const auto set = [&](Table& table, double forward, double backward) {
      table[i][j] = forward;
      table[j][i] = backward;
    };
    set(lower_, pair.interval.lower, 0 - pair.interval.upper);
    set(upper_, pair.interval.upper, 0 - pair.interval.lower);
    set(gap_, pair.gap, 0 - pair.gap);
    set(bound_, pair.bound, pair.bound);
  }

 private:
  using Table = at::TensorAccessor<double, 2>;
  Table lower_;
  Table upper_;
  Table gap_;
  Table bound_;
};

void bound_pair_by_pair(SteadyProof& proof, const TrialSolve& solve, const std::vector<Tensor>& y,
                        double discrepancy, GapBounds& bounds) {
  proof.correct_by(admitted(solve(proof.residual())));
  if (!std::isfinite(proof.residual_norms().whole) || y.size() < 2) return;
  const PairSolutions solutions(solve, proof.q(), y);
  PairRecorder record(bounds);
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    for (int64_t j = i + 1; j < std::ssize(y); ++j) {
      const bool are_equal = y[i].equal(y[j]) && is_finite(y[i]);
      record(i, j,
             are_equal ? PairBound()
                       : sharp_bound(proof, y[i], y[j], solutions.between(i, j), discrepancy));
    }
  }
}

/// Every pair's bound from the terms of each candidate, d_i = y_i - q.
class BulkBounds {
 public:
  BulkBounds(SteadyProof& proof, const TrialSolve& solve, const std::vector<Tensor>& y,
             double discrepancy)
      : proof_(proof),
        solve_(solve),
        y_(y),
        discrepancy_(discrepancy),
        inverse_scale_(1.0 / root_of(proof.cell() * proof.floor())) {
    sum_candidates();
    const bool needs_solves = !has_tiny_residual();
    if (!needs_solves && discrepancy == 0) return;
    const Tensor d = at::stack(y).sub_(proof.q()).flatten(1);
    if (discrepancy > 0) squared_distances_.emplace(d * proof.shares().flatten(), d);
    if (needs_solves) solve_candidates(d);
  }

  void fill(GapBounds& bounds) {
    PairRecorder record(bounds);
    const std::vector<int64_t> original = originals();
    std::vector<std::pair<int64_t, int64_t>> open;
    for (int64_t i = 0; i < std::ssize(y_); ++i) {
      for (int64_t j = i + 1; j < std::ssize(y_); ++j) {
        if (original[i] == original[j]) {
          record(i, j, PairBound());
        } else if (own_[i].gap.is_finite() && own_[j].gap.is_finite()) {
          const PairSums sums = sums_of(i, j);
          const PairBound pair = pair_bound(proof_, sums, inverse_norm(i, j, sums), discrepancy_);
          record(i, j, pair);
          if (may_yet_be_decided(sums, pair)) open.emplace_back(i, j);
        }
      }
    }
    if (!open.empty() && !energies_) proof_.correct_by(admitted(solve_(proof_.residual())));
    for (const auto& [i, j] : open) {
      const Tensor x = admitted(solve_(admitted(y_[j] - y_[i])));
      record(i, j, sharp_bound(proof_, y_[i], y_[j], x, discrepancy_));
    }
  }

 private:
  void sum_candidates() {
    own_.clear();
    for (const Tensor& each : y_) own_.push_back(proof_.sums_from_proxy(each));
  }

  /// Whether M >= m I alone bounds the gaps to a millionth of the median loss.
  bool has_tiny_residual() const {
    std::vector<double> distances;
    distances.reserve(own_.size());
    for (const PairSums& each : own_) distances.push_back(each.distance.upper);
    const auto median = distances.begin() + (std::ssize(distances) - 1) / 2;
    std::ranges::nth_element(distances, median);
    const Interval per_distance = proof_.cell() * inverse_scale_ * proof_.residual_norms().whole;
    return 4 * per_distance.upper <= 1e-6 * *median;
  }

  /// x_i ~ M^-1 d_i. Shape: [N, framed entries].
  void solve_candidates(const Tensor& d) {
    proof_.correct_by(admitted(solve_(proof_.residual())));
    sum_candidates();
    const Tensor x = at::empty_like(d);
    for (int64_t i = 0; i < d.size(0); ++i) {
      const Tensor guess = admitted(solve_(admitted(d[i].view_as(y_[i]))));
      unsolved_.push_back(proof_.difference_norms(proof_.q(), y_[i], guess).unsolved);
      x[i].copy_(guess.flatten());
    }
    energies_.emplace(x, d);
  }

  /// For each candidate, the first that is finite and equal to it, or else itself.
  std::vector<int64_t> originals() const {
    std::map<double, std::vector<int64_t>> by_distance;
    std::vector<int64_t> original(y_.size());
    for (int64_t i = 0; i < std::ssize(y_); ++i) {
      std::vector<int64_t>& alike = by_distance[own_[i].distance.upper];
      const auto same = std::ranges::find_if(alike, [&](int64_t k) { return y_[k].equal(y_[i]); });
      original[i] = same != alike.end() && is_finite(y_[i]) ? *same : i;
      if (same == alike.end()) alike.push_back(i);
    }
    return original;
  }

  PairSums sums_of(int64_t i, int64_t j) const {
    const Interval triangle(0, (own_[i].distance + own_[j].distance).upper);
    return {.gap = own_[j].gap - own_[i].gap,
            .distance = squared_distances_
                            ? root_of(proof_.cell() * squared_distances_->between(i, j))
                            : triangle,
            .drift = own_[j].drift - own_[i].drift};
  }

  /// |b|_*, for b = d_j - d_i at the unknowns.
  Interval inverse_norm(int64_t i, int64_t j, const PairSums& sums) const {
    // |b|_*^2 <= b'b / m. The lower end leaves room for the centre to move once x_r is solved for.
    if (!energies_) return sums.distance * inverse_scale_ * Interval(-1, 1);
    // With x = x_j - x_i and s = b - M x, |b|_*^2 = x'b + s'M^-1 b. That is within 2 h |b|_* of x'b
    // for h >= |s|_* / 2, so |b|_* is within h of sqrt(x'b + h^2).
    const double h = ((Interval(unsolved_[i]) + unsolved_[j]) * 0.5).upper;
    return root_of(energies_->between(i, j) + Interval(h) * h) + Interval(-h, h);
  }

  static bool may_yet_be_decided(const PairSums& sums, const PairBound& pair) {
    if (pair.interval.lower > 0 || pair.interval.upper < 0) return false;
    const Interval centre = sums.gap - sums.drift;
    return !(std::max(centre.upper, -centre.lower) <= pair.least_radius);
  }

  SteadyProof& proof_;
  const TrialSolve& solve_;
  const std::vector<Tensor>& y_;
  double discrepancy_;
  Interval inverse_scale_;     // 1 / sqrt(hx hy m).
  std::vector<PairSums> own_;  // Of the pairs (q, y_i).
  std::optional<PairProducts> squared_distances_;
  std::optional<PairProducts> energies_;  // x'b.
  std::vector<double> unsolved_;          // |d_i - M x_i|_*.
};

void bound_all_pairs(SteadyProof& proof, const TrialSolve& solve, const std::vector<Tensor>& y,
                     double discrepancy, GapBounds& bounds) {
  if (std::isfinite(proof.residual_norms().whole)) {
    BulkBounds(proof, solve, y, discrepancy).fill(bounds);
  }
}

GapBounds prove(const SteadyEquation& equation, decltype(bound_all_pairs) bound_pairs,
                const TrialSolve& solve, const Tensor& proxy, const Tensor& tasks,
                double discrepancy) {
  const BoxGrid& grid = equation.grid;
  require_shape(tasks, {any_extent, grid.lines[0].points, grid.lines[1].points},
                "the candidates' tasks");
  if (!(discrepancy >= 0)) throw std::invalid_argument("a discrepancy must be 0 or more");
  GapBounds bounds = nothing_proved(tasks.size(0));
  const IeeeArithmetic arithmetic;
  if (!arithmetic.holds() || !meets_assumptions(equation)) return bounds;

  SteadyProof proof(equation, without_ring(add_frame(grid, proxy)));
  std::vector<Tensor> y;
  for (const Tensor& task : tasks.unbind()) y.push_back(add_frame(grid, task));
  bound_pairs(proof, solve, y, discrepancy, bounds);
  if (const double rho = proof.residual_norms().whole; std::isfinite(rho)) bounds.rho = rho;
  return bounds;
}

/// Solves with M, which is set up on first use. One that fails gives zero.
class SecantSolver {
 public:
  SecantSolver(const SteadyEquation& equation, const Tensor& proxy)
      : equation_(equation), proxy_(proxy) {}

  Tensor operator()(const Tensor& b) {
    if (!solver_) {
      solver_.emplace(stencil_.emplace(equation_), secant_share, add_frame(equation_.grid, proxy_));
    }
    try {
      return solver_->solve(b);
    } catch (const SolveFailure&) {
      return at::zeros_like(b);
    }
  }

 private:
  const SteadyEquation& equation_;
  const Tensor& proxy_;
  std::optional<SteadyStencil<double>> stencil_;
  std::optional<EllipticSolver> solver_;
};

}  // namespace

GapBounds SteadyCertifier::bound(const Tensor& proxy, const Tensor& tasks,
                                 double discrepancy) const {
  SecantSolver solver(equation_, proxy);
  return bound_with(std::ref(solver), proxy, tasks, discrepancy);
}

GapBounds SteadyCertifier::bound_in_bulk(const Tensor& proxy, const Tensor& tasks,
                                         double discrepancy) const {
  SecantSolver solver(equation_, proxy);
  return bound_in_bulk_with(std::ref(solver), proxy, tasks, discrepancy);
}

GapBounds SteadyCertifier::bound_with(const TrialSolve& solve, const Tensor& proxy,
                                      const Tensor& tasks, double discrepancy) const {
  return prove(equation_, bound_pair_by_pair, solve, proxy, tasks, discrepancy);
}

GapBounds SteadyCertifier::bound_in_bulk_with(const TrialSolve& solve, const Tensor& proxy,
                                              const Tensor& tasks, double discrepancy) const {
  return prove(equation_, bound_all_pairs, solve, proxy, tasks, discrepancy);
}

}  // namespace residua
