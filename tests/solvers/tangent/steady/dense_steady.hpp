#pragma once
// The stationary problem as dense algebra, in any arithmetic. It shares no code with the product.

#include <string>
#include <vector>

#include "core/random.hpp"
#include "solvers/tangent/family.hpp"

namespace residua {

struct SteadySample {
  std::string grid = "nodes";
  std::string average = "arithmetic";
  int64_t nx = 3;
  int64_t ny = 3;
  double length_x = 1;
  double length_y = 1;
  Tensor a{};
  Tensor f{};
  double lambda = 0;
  double gamma = 0;

  std::unique_ptr<PhysicsFamily> family() const {
    const Settings attributes(Value::Table{{"physics", "reaction_diffusion"},
                                           {"grid", grid},
                                           {"face_average", average},
                                           {"length_x", length_x},
                                           {"length_y", length_y}});
    return physics_kind(attributes).make(attributes, {nx, ny});
  }

  CaseInputs inputs() const {
    return {{"diffusion", a},
            {"forcing", f},
            {"lambda", at::scalar_tensor(lambda, at::kDouble)},
            {"gamma", at::scalar_tensor(gamma, at::kDouble)}};
  }

  std::unique_ptr<Physics> pose() const { return family()->pose(inputs()); }
  Tensor solve(int64_t refinement = 1) const { return family()->solve(inputs(), refinement); }
  std::string name() const { return std::format("{}, {}, {} x {}", grid, average, nx, ny); }
};

/// Every grid with every face average, with random data on a domain that is no square.
inline std::vector<SteadySample> steady_samples(RandomStream random, int64_t nx, int64_t ny) {
  std::vector<SteadySample> samples;
  for (const char* grid : {"nodes", "cell_centred", "omit_far_boundary"}) {
    for (const char* average : {"arithmetic", "harmonic"}) {
      samples.push_back({.grid = grid,
                         .average = average,
                         .nx = nx,
                         .ny = ny,
                         .length_x = 0.5 + 2 * random.uniform(),
                         .length_y = 0.5 + 2 * random.uniform(),
                         .a = random.normal({nx, ny}).exp(),
                         .f = 40 * random.normal({nx, ny}) + 20,
                         .lambda = 2 * random.uniform(),
                         .gamma = 1 + 9 * random.uniform()});
    }
  }
  return samples;
}

/// Vectors hold all stored entries, in row-major order. The equation of a wall's entry is u = 0.
template <class Real>
class DenseSteady {
 public:
  using Vector = std::vector<Real>;

  static Vector listed(const Tensor& field) {
    const std::vector<double> values = read_back(field);
    return {values.begin(), values.end()};
  }

  explicit DenseSteady(const SteadySample& s)
      : size(s.nx * s.ny),
        weights(size),
        is_wall(size),
        linear_(size, Vector(size)),
        f_(listed(s.f)),
        gamma_(s.gamma) {
    const bool is_nodes = s.grid == "nodes";
    const bool is_cells = s.grid == "cell_centred";
    const Real hx = Real(s.length_x) / (is_nodes ? s.nx - 1 : s.nx);
    const Real hy = Real(s.length_y) / (is_nodes ? s.ny - 1 : s.ny);
    const auto on_wall = [&](int64_t k, int64_t n) {
      return !is_cells && (k == 0 || (is_nodes && k == n - 1));
    };
    const Vector a = listed(s.a);
    for (int64_t p = 0; p < size; ++p) {
      const int64_t i = p / s.ny;
      const int64_t j = p % s.ny;
      weights[p] = hx * hy / (on_wall(i, s.nx) ? 2 : 1) / (on_wall(j, s.ny) ? 2 : 1);
      is_wall[p] = on_wall(i, s.nx) || on_wall(j, s.ny);
      linear_[p][p] = is_wall[p] ? 1 : s.lambda;
      if (is_wall[p]) continue;
      for (const auto& [di, dj] : {std::pair(1, 0), {-1, 0}, {0, 1}, {0, -1}}) {
        const Real& h = di != 0 ? hx : hy;
        if (i + di < 0 || i + di >= s.nx || j + dj < 0 || j + dj >= s.ny) {
          linear_[p][p] += a[p] / (is_cells ? h / 2 : h) / h;
          continue;
        }
        const int64_t q = p + di * s.ny + dj;
        const Real face = s.average == "harmonic" ? Real(2 * a[p] * a[q] / (a[p] + a[q]))
                                                  : Real((a[p] + a[q]) / 2);
        linear_[p][p] += face / (h * h);
        linear_[p][q] -= face / (h * h);
      }
    }
  }

  Vector without_walls(Vector v) const {
    for (int64_t p = 0; p < size; ++p) v[p] = is_wall[p] ? 0 : v[p];
    return v;
  }

  Vector defect(const Vector& w) const {
    Vector r(size);
    for (int64_t p = 0; p < size; ++p) {
      for (int64_t q = 0; q < size; ++q) r[p] += linear_[p][q] * w[q];
      if (!is_wall[p]) r[p] += gamma_ * w[p] * w[p] * w[p] - f_[p];
    }
    return r;
  }

  /// (A + lambda + share gamma diag(w^2))^-1 b, by Gaussian elimination.
  Vector solve(double share, const Vector& w, Vector b) const {
    std::vector<Vector> m = linear_;
    for (int64_t p = 0; p < size; ++p) {
      if (!is_wall[p]) m[p][p] += share * gamma_ * w[p] * w[p];
    }
    for (int64_t k = 0; k < size; ++k) {
      for (int64_t p = k + 1; p < size; ++p) {
        if (m[p][k] == 0) continue;
        const Real factor = m[p][k] / m[k][k];
        for (int64_t q = k; q < size; ++q) m[p][q] -= factor * m[k][q];
        b[p] -= factor * b[k];
      }
    }
    for (int64_t k = size - 1; k >= 0; --k) {
      for (int64_t q = k + 1; q < size; ++q) b[k] -= m[k][q] * b[q];
      b[k] /= m[k][k];
    }
    return b;
  }

  Vector newton_step(Vector w) const {
    const Vector step = solve(3, w, defect(w));
    for (int64_t p = 0; p < size; ++p) w[p] -= step[p];
    return w;
  }

  static Real dot(const Vector& a, const Vector& b) {
    Real sum = 0;
    for (std::size_t p = 0; p < a.size(); ++p) sum += a[p] * b[p];
    return sum;
  }

  /// |z - y|^2.
  Real loss(const Vector& z, const Vector& y) const {
    Real sum = 0;
    for (int64_t p = 0; p < size; ++p) sum += weights[p] * (z[p] - y[p]) * (z[p] - y[p]);
    return sum;
  }

  int64_t size;
  Vector weights;
  std::vector<bool> is_wall;

 private:
  std::vector<Vector> linear_;  // A + lambda.
  Vector f_;
  Real gamma_;
};

}  // namespace residua
