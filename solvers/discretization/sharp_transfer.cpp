#include "solvers/discretization/sharp_transfer.hpp"

#include <array>
#include <cmath>
#include <span>

namespace residua {
namespace {

constexpr int eno_degree = 4;

/// Newton's form of a polynomial through nodes that lie at whole distances from its own.
struct EnoPolynomial {
  std::array<double, eno_degree + 1> coefficients{};
  std::array<double, eno_degree> roots{};

  double operator()(double s) const {
    double sum = coefficients.back();
    for (int k = eno_degree - 1; k >= 0; --k) sum = coefficients[k] + (s - roots[k]) * sum;
    return sum;
  }
};

/// By order, the differences of a line's values. Those that reach beyond a wall are infinite.
class DifferenceTable {
 public:
  DifferenceTable(const GridLine& line, const double* values) {
    const int64_t n = line.points;
    for (int64_t i = -margin; i < n + margin; ++i) {
      const bool is_held = line.is_periodic() || (0 <= i && i < n);
      rows_[0].push_back(is_held ? values[(i + n) % n] : HUGE_VAL);
    }
    for (int k = 1; k <= eno_degree; ++k) {
      const std::vector<double>& lower = rows_[k - 1];
      for (std::size_t i = 1; i < lower.size(); ++i) {
        const double difference = lower[i] - lower[i - 1];
        rows_[k].push_back(std::isnan(difference) ? HUGE_VAL : difference);
      }
    }
  }

  /// Each further node is on the smoother side, and none is taken across a jump of about `range`.
  EnoPolynomial polynomial_at(int64_t node, double range) const {
    EnoPolynomial found{.coefficients = {rows_[0][margin + node]}};
    int first = 0;
    double factorial = 1;
    for (int k = 1; k <= eno_degree; ++k) {
      const double left = rows_[k][margin + node + first - 1];
      const double right = rows_[k][margin + node + first];
      // Where both sides are smooth, the nodes stay centred.
      const double preference = 2 * first + k - 1 > 0 ? 2 : 2 * first + k - 1 < 0 ? 0.5 : 1;
      const bool goes_left = std::abs(left) < preference * std::abs(right);
      const double difference = goes_left ? left : right;
      if (!(std::abs(difference) <= (k == 1 ? 0.3 : 0.1) * range)) break;
      factorial *= k;
      found.coefficients[k] = difference / factorial;
      if (goes_left) --first;
      if (k < eno_degree) found.roots[k] = goes_left ? first : first + k;
    }
    return found;
  }

 private:
  static constexpr int64_t margin = eno_degree + 1;
  std::array<std::vector<double>, eno_degree + 1> rows_;
};

}  // namespace

Tensor transfer_sharply(const Tensor& values, const BoxGrid& from, const BoxGrid& to,
                        double shift) {
  const auto range = (values.max() - values.min()).item<double>();
  Tensor moved = values;
  for (int64_t a = 0; a < std::ssize(from.lines); ++a) {
    const GridLine& line = from.lines[a];
    const Tensor source = moved.movedim(a, -1).contiguous();
    const Tensor places = (to.lines[a].coordinates() - line.min) / line.spacing();
    std::vector<int64_t> shape = source.sizes().vec();
    shape.back() = places.numel();
    const Tensor target = at::empty(shape, at::kDouble);
    auto* out = target.data_ptr<double>();
    for (int64_t first = 0; first < source.numel(); first += line.points) {
      const DifferenceTable table(line, source.const_data_ptr<double>() + first);
      int64_t node = -1;
      EnoPolynomial polynomial;
      for (const double place : std::span(places.const_data_ptr<double>(), shape.back())) {
        const int64_t nearest = std::llround(place - shift);
        if (nearest != node) polynomial = table.polynomial_at(nearest, range);
        node = nearest;
        *out++ = polynomial(place - static_cast<double>(node));
      }
    }
    moved = target.movedim(-1, a);
  }
  return moved.contiguous();
}

}  // namespace residua
