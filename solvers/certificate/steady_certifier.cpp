// Tensor operations and solves only propose vectors x. Whatever a bound rests on is evaluated in
// intervals, from the equation's own doubles.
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

#include <numeric>
#include <stdexcept>

#include "core/error.hpp"
#include "solvers/certificate/interval.hpp"
#include "solvers/discretization/elliptic/elliptic_solver.hpp"

namespace residua {
namespace {

/// u^2 + u q + q^2 >= (3/4) q^2.
constexpr double secant_share = 0.75;

const double* entries(const Tensor& framed) { return framed.const_data_ptr<double>(); }

bool is_finite(const Tensor& tensor) { return std::isfinite(tensor.abs().max().item<double>()); }

bool meets_assumptions(const SteadyEquation& equation) {
  const BoxGrid& grid = equation.grid;
  return equation.lambda >= 0 && equation.gamma >= 0 &&
         equation.diffusion.min().item<double>() > 0 && grid.lines[0].length() > 0 &&
         grid.lines[1].length() > 0 && grid.lines[0].cells() >= 2 && grid.lines[1].cells() >= 2;
}

/// The matrix M, and what can be proved about M^-1 without inverting it.
class SecantBound {
 public:
  /// Upper bounds, from an x with s = b - M x. Since |b|_*^2 = x'(b + s) + |s|_*^2 and
  /// M >= m I, no solver need be trusted.
  struct Norms {
    double whole;     ///< |b|_* <= sqrt(x'(b + s) + s's / m).
    double unsolved;  ///< |s|_* <= sqrt(s's / m).
  };

  SecantBound(const SteadyEquation& equation, const Tensor& q)
      : stencil_(equation), shift_(q.numel()) {
    const double* values = entries(q);
    for_unknowns(equation.grid,
                 [&](int64_t p) { shift_[p] = stencil_.reaction(secant_share, values[p]); });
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
    floor_ = (least(0) + least(1)) * equation.diffusion.min().item<double>() + equation.lambda;
  }

  const SteadyStencil<Interval>& stencil() const { return stencil_; }

  /// `b(p)` encloses entry p of b. The ring of x is zero.
  template <class Load>
  Norms norms(Load b, const double* x) const {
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

 private:
  SteadyStencil<Interval> stencil_;
  std::vector<Interval> shift_;
  Interval floor_;  // m.
};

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

/// Sums over a whole framed field in the task's quadrature, walls included.
struct PairSums {
  Interval gap;       ///< G_ij(q) = <y_j - y_i, (q - y_i) + (q - y_j)>.
  Interval distance;  ///< |y_j - y_i|.
  Interval drift;     ///< x_r'g.
};

PairSums pair_sums(const BoxGrid& grid, const double* q, const double* x_r, const double* y_i,
                   const double* y_j) {
  IntervalSum gap;
  IntervalSum squares;
  IntervalSum drift;
  const Tensor shares =
      at::outer(framed_shares(grid, 0), framed_shares(grid, 1));  // Exact: 1, 1/2 or 1/4.
  const double* share = entries(shares);
  for (int64_t p = 0; p < shares.numel(); ++p) {
    const Interval difference = Interval(y_j[p]) - y_i[p];
    const Interval weighted = share[p] == 1 ? difference : difference * share[p];
    gap += weighted * ((Interval(q[p]) - y_i[p]) + (Interval(q[p]) - y_j[p]));
    squares += weighted * difference;
    drift += difference * x_r[p];
  }
  const auto cell = cell_area<Interval>(grid);
  return {.gap = cell * gap.total(),
          .distance = root_of(cell * squares.total()),
          .drift = cell * drift.total()};
}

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

/// Fills entries (i, j) and (j, i), since G_ji = -G_ij.
void record(GapBounds& bounds, int64_t i, int64_t j, Interval interval, double gap, double bound) {
  const auto set = [&](const Tensor& table, double forward, double backward) {
    auto cells = table.accessor<double, 2>();
    cells[i][j] = forward;
    cells[j][i] = backward;
  };
  set(bounds.lower, interval.lower, 0 - interval.upper);
  set(bounds.upper, interval.upper, 0 - interval.lower);
  set(bounds.gap, gap, 0 - gap);
  set(bounds.bound, bound, bound);
}

}  // namespace

GapBounds SteadyCertifier::bound(const Tensor& proxy, const Tensor& tasks,
                                 double discrepancy) const {
  const SteadyStencil<double> stencil(equation_);
  EllipticSolver solver(stencil, secant_share, add_frame(equation_.grid, proxy));
  const auto solve = [&](const Tensor& b) {
    try {
      return solver.solve(b);
    } catch (const SolveFailure&) {
      return at::zeros_like(b);
    }
  };
  return bound_with(solve, proxy, tasks, discrepancy);
}

GapBounds SteadyCertifier::bound_with(const TrialSolve& solve, const Tensor& proxy,
                                      const Tensor& tasks, double discrepancy) const {
  const BoxGrid& grid = equation_.grid;
  require_shape(tasks, {any_extent, grid.lines[0].points, grid.lines[1].points},
                "the candidates' tasks");
  if (!(discrepancy >= 0)) throw std::invalid_argument("a discrepancy must be 0 or more");
  const int64_t count = tasks.size(0);
  GapBounds bounds = nothing_proved(count);
  const IeeeArithmetic arithmetic;
  if (!arithmetic.holds() || !meets_assumptions(equation_)) return bounds;

  // 1. r = F(q), and x_r ~ M^-1 r gives rho
  const Tensor framed_q = without_ring(add_frame(grid, proxy));
  const double* q = entries(framed_q);
  const SecantBound m(equation_, framed_q);
  const auto r = [&](int64_t p) { return m.stencil().defect(q, p); };
  const Tensor rounded_r = at::zeros_like(framed_q);
  auto* rounded = rounded_r.data_ptr<double>();
  for_unknowns(grid, [&](int64_t p) {
    const Interval entry = r(p);
    rounded[p] = std::midpoint(entry.lower, entry.upper);
  });
  const Tensor x_r = admitted(solve(rounded_r));
  const auto [rho, unsolved] = m.norms(r, entries(x_r));
  if (!std::isfinite(rho)) return bounds;
  bounds.rho = rho;
  if (count < 2) return bounds;

  std::vector<Tensor> y;
  for (const Tensor& task : tasks.unbind()) y.push_back(add_frame(grid, task));
  const PairSolutions solutions(solve, framed_q, y);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = i + 1; j < count; ++j) {
      if (y[i].equal(y[j]) && is_finite(y[i])) {
        record(bounds, i, j, 0.0, 0, 0);
        continue;
      }
      // 2. kappa = hx hy |y_j - y_i|_*
      const double* y_i = entries(y[i]);
      const double* y_j = entries(y[j]);
      const auto difference = [&](int64_t p) { return Interval(y_j[p]) - y_i[p]; };
      const Interval kappa =
          cell_area<Interval>(grid) * m.norms(difference, entries(solutions.between(i, j))).whole;
      // 3. G_ij(q) - x_r'g +- ((rho + |s_r|_*) kappa + 2 eps |y_j - y_i|)
      const auto [gap, distance, drift] = pair_sums(grid, q, entries(x_r), y_i, y_j);
      const Interval allowance = distance * discrepancy * 2.0;
      const double radius = ((Interval(rho) + unsolved) * kappa + allowance).upper;
      const Interval interval = gap - drift + Interval(-radius, radius);
      if (!interval.is_finite()) continue;
      const Interval rounding = Interval(gap.upper) - gap.lower;
      record(bounds, i, j, interval, std::midpoint(gap.lower, gap.upper),
             (kappa * rho * 2.0 + allowance + rounding).upper);
    }
  }
  return bounds;
}

}  // namespace residua
