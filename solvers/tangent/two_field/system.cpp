#include "solvers/tangent/two_field/system.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// Calls visit(p, Du Lap u, Dv Lap v) for each cell, whose u and v are entries p and p + 1.
/// Beyond a wall, the neighbour is the cell itself.
template <class Visit>
void for_each_cell(const TwoFieldSystem& system, const double* w, Visit visit) {
  const int64_t nx = system.cells.shape[0];
  const int64_t row = 2 * system.cells.shape[1];
  const double cx = std::pow(system.cells.spacing(0), -2);
  const double cy = std::pow(system.cells.spacing(1), -2);
  const double du = system.diffusion_u;
  const double dv = system.diffusion_v;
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

}  // namespace

void TwoFieldSystem::rate(std::span<const double> w, std::span<double> out) const {
  for_each_cell(*this, w.data(), [w, out, offset = k](int64_t p, double spread_u, double spread_v) {
    const double u = w[p];
    const double v = w[p + 1];
    out[p] = spread_u + u - u * u * u - offset - v;
    out[p + 1] = spread_v + u - v;
  });
}

void TwoFieldSystem::linearised(double a, double b, std::span<const double> w,
                                std::span<const double> z, std::span<double> out) const {
  for_each_cell(*this, z.data(), [=](int64_t p, double spread_u, double spread_v) {
    const double zu = z[p];
    const double zv = z[p + 1];
    out[p] = a * zu + b * (spread_u + (1 - 3 * w[p] * w[p]) * zu - zv);
    out[p + 1] = a * zv + b * (spread_v + zu - zv);
  });
}

double TwoFieldSystem::stiffness(double top_u) const {
  // Gershgorin's circles.
  const double laplacian = 4 * (std::pow(cells.spacing(0), -2) + std::pow(cells.spacing(1), -2));
  return std::max(diffusion_u * laplacian + 3 * top_u * top_u, diffusion_v * laplacian) + 2;
}

}  // namespace residua
