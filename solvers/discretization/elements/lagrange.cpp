#include "solvers/discretization/elements/lagrange.hpp"

#include <algorithm>
#include <bit>

namespace residua::elements {

Lagrange::Lagrange(int dimension, int degree) : dimension_(dimension), degree_(degree) {
  for (int a = 0; a <= degree; ++a) {
    for (int b = 0; a + b <= degree; ++b) {
      if (dimension == 2) nodes_.push_back({a, b, degree - a - b, 0});
      for (int c = 0; dimension == 3 && a + b + c <= degree; ++c) {
        nodes_.push_back({a, b, c, degree - a - b - c});
      }
    }
  }
}

int64_t Lagrange::index_of(const Node& node) const {
  return std::ranges::lower_bound(nodes_, node) - nodes_.begin();
}

int64_t Lagrange::corner(int k) const {
  Node node{};
  node.at(k) = degree_;
  return index_of(node);
}

Tensor Lagrange::points() const {
  std::vector<double> all;
  for (const Node& node : nodes_)
    all.insert(all.end(), node.begin(), node.begin() + dimension_ + 1);
  return at::tensor(all, at::kDouble).view({size(), -1}) / degree_;
}

void Lagrange::evaluate(const double* barycentric, std::span<const int> along,
                        double* values) const {
  // P_k(s) = prod_{j < k} (degree s - j) / (j + 1) and its two derivatives, at each coordinate s.
  std::array<std::array<std::array<double, 3>, max_degree + 1>, 4> p;
  for (int i = 0; i <= dimension_; ++i) {
    p[i][0] = {1, 0, 0};
    for (int j = 0; j < degree_; ++j) {
      const double slope = degree_ / (j + 1.0);
      const double factor = slope * barycentric[i] - j / (j + 1.0);
      const auto& [value, first, second] = p[i][j];
      p[i][j + 1] = {value * factor, first * factor + value * slope,
                     second * factor + 2 * first * slope};
    }
  }
  // A reference coordinate raises its own barycentric one, and lowers the first.
  std::fill_n(values, size(), 0.0);
  for (unsigned lowered = 0; lowered < 1U << along.size(); ++lowered) {
    std::array<int, 4> orders{};
    for (std::size_t k = 0; k < along.size(); ++k) ++orders[(lowered >> k & 1) ? 0 : along[k] + 1];
    const double sign = std::popcount(lowered) % 2 == 0 ? 1 : -1;
    for (int64_t n = 0; n < size(); ++n) {
      double product = sign;
      for (int i = 0; i <= dimension_; ++i) product *= p[i][nodes_[n][i]][orders[i]];
      values[n] += product;
    }
  }
}

Tensor Lagrange::tabulate(const Tensor& barycentric, const std::vector<int>& along) const {
  const Tensor packed = barycentric.contiguous();
  std::vector<int64_t> shape = packed.sizes().vec();
  shape.back() = size();
  const Tensor table = at::empty(shape, at::kDouble);
  const double* point = packed.const_data_ptr<double>();
  double* row = table.data_ptr<double>();
  for (int64_t left = table.numel(); left > 0; left -= size()) {
    evaluate(point, along, row);
    point += dimension_ + 1;
    row += size();
  }
  return table;
}

Tensor Lagrange::gradients(const Tensor& barycentric) const {
  std::vector<Tensor> each(dimension_);
  for (int r = 0; r < dimension_; ++r) each[r] = tabulate(barycentric, {r});
  return at::stack(each);
}

std::pair<Tensor, Tensor> determinants_and_inverses(const Tensor& matrices) {
  const int64_t d = matrices.size(0);
  const auto entry = [&](int64_t i, int64_t j) { return matrices[i % d][j % d]; };
  std::vector<Tensor> adjugate;
  for (int64_t j = 0; j < d; ++j) {
    for (int64_t i = 0; i < d; ++i) {
      adjugate.push_back(d == 2 ? entry(i + 1, j + 1) * (i == j ? 1 : -1)
                                : entry(i + 1, j + 1) * entry(i + 2, j + 2) -
                                      entry(i + 1, j + 2) * entry(i + 2, j + 1));
    }
  }
  const Tensor stacked = at::stack(adjugate).view(matrices.sizes());
  const Tensor determinants = (stacked[0] * matrices.select(1, 0)).sum(0);
  return {determinants, stacked / determinants};
}

}  // namespace residua::elements
