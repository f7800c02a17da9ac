#include "equation/tables/spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/multi_index.hpp"

namespace residua {
namespace {

SplineBasis basis_through(std::span<const double> x, int degree) {
  const int64_t n = std::ssize(x);
  SplineBasis basis{.degree = static_cast<int>(std::min<int64_t>(degree, n - 1))};
  basis.knots.assign(basis.degree + 1, x.front());
  for (int64_t i = 1; i < n - basis.degree; ++i) {
    basis.knots.push_back(basis.degree == 0 ? (x[i - 1] + x[i]) / 2 : x[i + basis.degree / 2]);
  }
  basis.knots.insert(basis.knots.end(), basis.degree + 1, x.back());
  return basis;
}

/// Turns values at x into coefficients, in place. The matrix is banded and totally positive, so it
/// needs no pivots. Shape: [n, any], contiguous.
void solve_collocation(const SplineBasis& basis, std::span<const double> x, const Tensor& rows) {
  constexpr int64_t half = 3;
  const int64_t n = std::ssize(x);
  const int64_t width = rows.size(1);
  std::vector<std::array<double, 2 * half + 1>> band(n);
  const auto entry = [&](int64_t i, int64_t j) -> double& { return band[i][j - i + half]; };
  for (int64_t i = 0; i < n; ++i) {
    const int64_t first = basis.first_at(x[i]);
    std::ranges::copy_n(basis.values_at(x[i], first).begin(), basis.degree + 1, &entry(i, first));
  }
  auto* b = rows.data_ptr<double>();
  const auto subtract = [&](int64_t i, double factor, int64_t j) {
    for (int64_t c = 0; c < width; ++c) b[i * width + c] -= factor * b[j * width + c];
  };
  for (int64_t j = 0; j < n; ++j) {
    const int64_t end = std::min(n, j + half + 1);
    for (int64_t i = j + 1; i < end; ++i) {
      const double factor = entry(i, j) / entry(j, j);
      for (int64_t k = j; k < end; ++k) entry(i, k) -= factor * entry(j, k);
      subtract(i, factor, j);
    }
  }
  for (int64_t i = n - 1; i >= 0; --i) {
    for (int64_t j = i + 1; j < std::min(n, i + half + 1); ++j) subtract(i, entry(i, j), j);
    for (int64_t c = 0; c < width; ++c) b[i * width + c] /= entry(i, i);
  }
}

/// The coefficients that bear on a point or a box, and their weights at a point.
struct Support {
  int axes = 0;
  const int64_t* strides = nullptr;
  std::array<int64_t, max_axes> counts;
  std::array<std::array<double, 4>, max_axes> weights;

  double sum(const double* first, int axis) const {
    double total = 0;
    for (int64_t i = 0; i < counts[axis]; ++i) {
      total += weights[axis][i] *
               (axis + 1 == axes ? first[i] : sum(first + i * strides[axis], axis + 1));
    }
    return total;
  }

  void widen(std::pair<double, double>& range, const double* first, int axis) const {
    for (int64_t i = 0; i < counts[axis]; ++i) {
      if (axis + 1 < axes) {
        widen(range, first + i * strides[axis], axis + 1);
      } else {
        range = {std::min(range.first, first[i]), std::max(range.second, first[i])};
      }
    }
  }
};

}  // namespace

int64_t SplineBasis::first_at(double x) const {
  const auto inner = knots.begin() + degree + 1;
  return std::upper_bound(inner, knots.end() - degree - 1, x) - inner;
}

std::array<double, 4> SplineBasis::values_at(double x, int64_t first) const {
  const double* t = &knots[first + degree];  // x is between t[0] and t[1].
  std::array<double, 4> values{1};
  for (int j = 1; j <= degree; ++j) {
    double carried = 0;
    for (int r = 0; r < j; ++r) {
      const double share = (x - t[r + 1 - j]) / (t[r + 1] - t[r + 1 - j]);
      const double before = values[r];
      values[r] = carried + (1 - share) * before;
      carried = share * before;
    }
    values[j] = carried;
  }
  return values;
}

Spline::Spline(const std::vector<Tensor>& nodes, const Tensor& values, int degree)
    : coefficients_(values.contiguous()) {
  for (int64_t a = 0; a < std::ssize(nodes); ++a) {
    const Tensor own = nodes[a].contiguous();
    const std::span x(own.const_data_ptr<double>(), own.numel());
    bases_.push_back(basis_through(x, degree));
    if (bases_.back().degree < 2) continue;
    const Tensor rows = coefficients_.movedim(a, 0).clone(at::MemoryFormat::Contiguous);
    solve_collocation(bases_.back(), x, rows.view({own.numel(), -1}));
    coefficients_ = rows.movedim(0, a).contiguous();
  }
}

Spline Spline::derivative(int axis) const {
  // c'_i = p (c_{i+1} - c_i) / (t_{i+p+1} - t_{i+1})
  Spline derived = *this;
  SplineBasis& basis = derived.bases_[axis];
  const int p = basis.degree--;
  basis.knots = std::vector(basis.knots.begin() + 1, basis.knots.end() - 1);
  const Tensor t = at::tensor(basis.knots);
  const Tensor slopes =
      coefficients_.movedim(axis, -1).diff() * p / (t.slice(0, p) - t.slice(0, 0, -p));
  derived.coefficients_ = slopes.movedim(-1, axis).contiguous();
  return derived;
}

double Spline::operator()(std::span<const double> point) const {
  Support support;
  support.axes = static_cast<int>(bases_.size());
  support.strides = coefficients_.strides().data();
  const auto* corner = static_cast<const double*>(coefficients_.const_data_ptr());
  for (int a = 0; a < support.axes; ++a) {
    const SplineBasis& basis = bases_[a];
    const double margin = 1e-3 * (basis.knots.back() - basis.knots.front());
    const double x =
        std::clamp(point[a], basis.knots.front() - margin, basis.knots.back() + margin);
    const int64_t first = basis.first_at(x);
    corner += first * support.strides[a];
    support.counts[a] = basis.degree + 1;
    support.weights[a] = basis.values_at(x, first);
  }
  return support.sum(corner, 0);
}

std::pair<double, double> Spline::hull(std::span<const double> lower,
                                       std::span<const double> upper) const {
  Support support;
  support.axes = static_cast<int>(bases_.size());
  support.strides = coefficients_.strides().data();
  const auto* corner = static_cast<const double*>(coefficients_.const_data_ptr());
  for (int a = 0; a < support.axes; ++a) {
    const int64_t first = bases_[a].first_at(lower[a]);
    corner += first * support.strides[a];
    support.counts[a] = bases_[a].first_at(upper[a]) - first + bases_[a].degree + 1;
  }
  std::pair<double, double> range(INFINITY, -INFINITY);
  support.widen(range, corner, 0);
  return range;
}

}  // namespace residua
