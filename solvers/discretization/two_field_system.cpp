#include "solvers/discretization/two_field_system.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace residua {

TwoFieldSystem::TwoFieldSystem(BoxGrid cells, std::array<double, 2> diffusions, double k)
    : SemilinearSystem(2 * cells.size(), cells.weights(2)),
      cells_(std::move(cells)),
      diffusions_(diffusions),
      k_(k),
      slopes_(cells_.size()),
      preconditioner_([this](ConstValues x, Values y) { precondition(x, y); }) {}

/// As `for_each_cell`, with (-1, 16, -30, 16, -1) / (12 h^2) along each axis. w is even about a
/// wall.
template <class Visit>
void TwoFieldSystem::for_each_cell_of_fourth_order(const double* w, Visit visit) const {
  const int64_t nx = cells_.lines[0].points;
  const int64_t ny = cells_.lines[1].points;
  const double cx = std::pow(cells_.lines[0].spacing(), -2) / 12;
  const double cy = std::pow(cells_.lines[1].spacing(), -2) / 12;
  const auto [du, dv] = diffusions_;
  const auto mirrored = [](int64_t i, int64_t n) {
    return i < 0 ? -1 - i : std::min(i, 2 * n - 1 - i);
  };
  std::vector<double> padded(2 * ny + 8);
  std::vector<double> laplacians(2 * ny);
  double* const f = padded.data() + 4;
  double* const laplacian = laplacians.data();
  for (int64_t i = 0; i < nx; ++i) {
    const auto row = [&](int64_t offset) { return w + 2 * ny * mirrored(i + offset, nx); };
    const std::array rows = {row(-2), row(-1), row(1), row(2)};
    std::copy_n(row(0), 2 * ny, f);
    for (const int64_t j : {int64_t{-2}, int64_t{-1}, ny, ny + 1})
      std::copy_n(f + 2 * mirrored(j, ny), 2, f + 2 * j);
#pragma omp simd
    for (int64_t j = 0; j < 2 * ny; ++j) {
      laplacian[j] = cx * (16 * (rows[1][j] + rows[2][j]) - (rows[0][j] + rows[3][j])) +
                     cy * (16 * (f[j - 2] + f[j + 2]) - (f[j - 4] + f[j + 4])) -
                     30 * (cx + cy) * f[j];
    }
    for (int64_t j = 0; j < 2 * ny; j += 2)
      visit(2 * ny * i + j, du * laplacian[j], dv * laplacian[j + 1]);
  }
}

/// Calls visit(p, Du Lap u, Dv Lap v) for each cell, whose u and v are entries p and p + 1.
/// Beyond a wall, the neighbour is the cell itself.
template <class Visit>
void TwoFieldSystem::for_each_cell(const double* w, Visit visit) const {
  if (is_fourth_order_) return for_each_cell_of_fourth_order(w, visit);
  const int64_t nx = cells_.lines[0].points;
  const int64_t row = 2 * cells_.lines[1].points;
  const double cx = std::pow(cells_.lines[0].spacing(), -2);
  const double cy = std::pow(cells_.lines[1].spacing(), -2);
  const double du = diffusions_[0];
  const double dv = diffusions_[1];
  for (int64_t i = 0; i < nx; ++i) {
    const int64_t west = i > 0 ? -row : 0;
    const int64_t east = i + 1 < nx ? row : 0;
    for (int64_t j = 0; j < row; j += 2) {
      const int64_t south = j > 0 ? -2 : 0;
      const int64_t north = j + 2 < row ? 2 : 0;
      const auto laplacian = [&](const double* f) {
        return cx * (f[west] + f[east] - 2 * f[0]) + cy * (f[south] + f[north] - 2 * f[0]);
      };
      const int64_t p = i * row + j;
      visit(p, du * laplacian(w + p), dv * laplacian(w + p + 1));
    }
  }
}

void TwoFieldSystem::rest(double /*t*/, ConstValues w, Values out) {
  double* slopes = slopes_.data();
  for_each_cell(w.data(), [=, k = k_](int64_t p, double spread_u, double spread_v) {
    const double u = w[p];
    const double v = w[p + 1];
    out[p] = spread_u + u - u * u * u - k - v;
    out[p + 1] = spread_v + u - v;
    slopes[p / 2] = 1 - 3 * u * u;
  });
}

void TwoFieldSystem::tangent(ConstValues z, Values out) {
  const double* slopes = slopes_.data();
  for_each_cell(z.data(), [=](int64_t p, double spread_u, double spread_v) {
    out[p] = spread_u + slopes[p / 2] * z[p] - z[p + 1];
    out[p + 1] = spread_v + z[p] - z[p + 1];
  });
}

void TwoFieldSystem::linearise(const Instant& at, double shift, Mat matrix) {
  SemilinearSystem::linearise(at, shift, matrix);
  is_stale_ = true;
}

void TwoFieldSystem::choose_solver(KSP krylov, Mat matrix) {
  SemilinearSystem::choose_solver(krylov, matrix);
  use_shell_preconditioner(krylov, preconditioner_);
  for (const int field : {0, 1}) {
    blocks_[field].emplace(cells_.lines[0].points, cells_.lines[1].points, [&](int axis, int64_t) {
      return diffusions_[field] / std::pow(cells_.lines[axis].spacing(), 2);
    });
  }
  factored_slopes_.clear();
}

void TwoFieldSystem::refresh_factors() {
  FivePointFactor& u_block = *blocks_[0];
  FivePointFactor& v_block = *blocks_[1];
  const double s = shift();
  if (factored_slopes_.empty() || s != factored_shift_) {
    v_block.factor([&](int64_t p) { return v_block.coupling(p) + s + 1; });
  } else if (std::ranges::equal(slopes_, factored_slopes_, [&](double now, double then) {
               return std::abs(now - then) <= 0.1 * (s - now);
             })) {
    return;  // So small a drift costs less in iterations than new factors would.
  }
  factored_slopes_.clear();
  if (!u_block.factor([&](int64_t p) { return u_block.coupling(p) + s - slopes_[p]; },
                      100 * PETSC_MACHINE_EPSILON * s)) {
    throw SolveFailure({.solver = "GMRES for an implicit step",
                        .reason = "its preconditioner is singular",
                        .residual = NAN,
                        .remedy = "set the attribute `scheme` to `runge_kutta`"});
  }
  factored_shift_ = s;
  factored_slopes_ = slopes_;
}

void TwoFieldSystem::precondition(ConstValues x, Values y) {
  if (std::exchange(is_stale_, false)) refresh_factors();
  // y_u = A_u^-1 x_u, then y_v = A_v^-1 (x_v + y_u)
  for (const int field : {0, 1}) {
    const Values load = blocks_[field]->load();
    for (std::size_t p = 0; p < load.size(); ++p) {
      load[p] = field == 0 ? x[2 * p] : x[2 * p + 1] + y[2 * p];
    }
    for (std::size_t p = field; const double value : blocks_[field]->solve()) {
      y[std::exchange(p, p + 2)] = value;
    }
  }
}

double TwoFieldSystem::stiffness(double top_u) const {
  // Gershgorin's circles.
  double laplacian = 0;
  for (const GridLine& line : cells_.lines)
    laplacian += (is_fourth_order_ ? 16.0 / 3 : 4) / std::pow(line.spacing(), 2);
  return std::max(diffusions_[0] * laplacian + 3 * top_u * top_u, diffusions_[1] * laplacian) + 2;
}

}  // namespace residua
