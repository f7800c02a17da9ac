#include "jobs/prediction/box_quadrature.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "equation/problem.hpp"

namespace residua {
namespace {

/// Points keep this share of the box from a cell's faces, where the integrand may jump or be 0/0.
constexpr double face_inset = 1e-10;
/// No cell is halved below this share of the box.
constexpr double thinnest_cell = 1e-11;

/// On [0, 1]. Shapes: [n].
struct UnitRule {
  Tensor nodes;
  Tensor weights;
};

enum class RuleEnds { open, closed };

/// Gauss-Legendre or Gauss-Lobatto, from the eigenvectors of the Jacobi matrix (Golub and Welsch).
UnitRule unit_rule(int64_t n, RuleEnds ends) {
  const Tensor k = at::arange(1, n, at::kDouble);
  const Tensor beta = k / (4 * k * k - 1).sqrt();
  if (ends == RuleEnds::closed) beta[n - 2].fill_(std::sqrt((n - 1.0) / (2.0 * n - 3)));
  const auto [nodes, vectors] = at::linalg_eigh(beta.diag(1) + beta.diag(-1));
  return {(nodes + 1) / 2, vectors[0].square()};
}

/// Shapes: [cells, axes] for the corners, and [cells] for the rest.
struct QuadratureCells {
  Tensor lower, upper;
  Tensor value{}, error{}, magnitude{};
  Tensor roughest_axis{};

  /// These rows, followed by all of `others`.
  QuadratureCells joined(const Tensor& rows, const QuadratureCells& others) const {
    const auto both = [&](Tensor QuadratureCells::* member) {
      return at::cat({(this->*member).index_select(0, rows), others.*member});
    };
    return {both(&QuadratureCells::lower),     both(&QuadratureCells::upper),
            both(&QuadratureCells::value),     both(&QuadratureCells::error),
            both(&QuadratureCells::magnitude), both(&QuadratureCells::roughest_axis)};
  }
};

/// The products of the Gauss rule of n points and of the Lobatto rule of n + 1. Both are exact to
/// degree 2n - 1.
class CellRule {
 public:
  explicit CellRule(const std::vector<std::vector<double>>& breaks) {
    std::vector<double> lengths;
    for (const std::vector<double>& along : breaks) {
      if (along.size() > 1) free_.push_back(std::ssize(lengths));
      lengths.push_back(along.back() - along.front());
    }
    lengths_ = at::tensor(lengths);
    // By dimension, so that one cell has at most about a million points.
    constexpr std::array<int64_t, 11> counts = {0, 8, 6, 5, 6, 6, 6, 5, 4, 3, 3};
    n_ = counts.at(free_.size());
    const UnitRule closed = unit_rule(n_ + 1, RuleEnds::closed);
    gauss_ = product(unit_rule(n_, RuleEnds::open));
    lobatto_ = product(closed);
    const Tensor degrees = at::tensor({n_ - 1, n_}).to(at::kDouble);
    top_modes_ = closed.weights.unsqueeze(1) *
                 at::special_legendre_polynomial_p(2 * closed.nodes.unsqueeze(1) - 1, degrees);
  }

  int64_t size() const { return gauss_.weights.numel() + lobatto_.weights.numel(); }
  const Tensor& lengths() const { return lengths_; }

  QuadratureCells operator()(const Integrand& f, const Tensor& lower, const Tensor& upper) const {
    const Tensor widths = upper - lower;
    const Tensor inset = at::minimum(face_inset * lengths_, 1e-3 * widths).unsqueeze(1);
    const Tensor points = (widths.unsqueeze(1) * at::cat({gauss_.nodes, lobatto_.nodes}))
                              .clamp_(inset, widths.unsqueeze(1) - inset)
                              .add_(lower.unsqueeze(1));
    const Tensor values = f(points.flatten(0, 1)).reshape({lower.size(0), -1});
    const Tensor inner = values.slice(1, 0, gauss_.weights.numel());
    const Tensor outer = values.slice(1, gauss_.weights.numel());
    const Tensor free = at::tensor(free_);
    const Tensor volumes = widths.index_select(1, free).prod(1);
    const Tensor gauss = volumes * inner.mv(gauss_.weights);
    const Tensor lobatto = volumes * outer.mv(lobatto_.weights);

    std::vector<int64_t> shape(free_.size() + 1, n_ + 1);
    shape.front() = lower.size(0);
    std::vector<Tensor> roughness;
    for (int64_t k = 1; k < std::ssize(shape); ++k) {
      const Tensor modes = outer.reshape(shape).movedim(k, -1).matmul(top_modes_);
      roughness.push_back(modes.abs().flatten(1).sum(1));
    }
    // The two rules' leading errors are as n to -(n + 1), so this mean has none.
    return {.lower = lower,
            .upper = upper,
            .value = ((n_ + 1) * gauss + n_ * lobatto) / (2 * n_ + 1),
            .error = (gauss - lobatto).abs() / 2,
            .magnitude = volumes * inner.abs().mv(gauss_.weights),
            .roughest_axis = free.take(at::stack(roughness, 1).argmax(1))};
  }

 private:
  /// Shapes: nodes [k, axes], weights [k].
  UnitRule product(const UnitRule& line) const {
    std::vector<Tensor> nodes(lengths_.numel(), at::zeros({1}, at::kDouble));
    for (const int64_t axis : free_) nodes[axis] = line.nodes;
    return {grid_points(nodes), grid_points(std::vector(free_.size(), line.weights)).prod(1)};
  }

  std::vector<int64_t> free_;
  Tensor lengths_;
  int64_t n_ = 0;
  UnitRule gauss_, lobatto_;
  Tensor top_modes_;  ///< Takes a line of Lobatto values to its last two Legendre coefficients.
};

/// The corners of the cells between the breaks, of which every other one is dropped along the axis
/// that has most until there are few enough cells.
std::pair<Tensor, Tensor> first_cells(std::vector<std::vector<double>> breaks, double most) {
  const auto count = [&] {
    double cells = 1;
    for (const auto& along : breaks) cells *= std::max<double>(1, std::ssize(along) - 1);
    return cells;
  };
  while (count() > std::max(most, 1.0)) {
    auto& longest = *std::ranges::max_element(breaks, {}, &std::vector<double>::size);
    for (int64_t i = std::ssize(longest) - 2; i > 0; i -= 2) longest.erase(longest.begin() + i);
  }
  std::vector<Tensor> lower, upper;
  for (const std::vector<double>& along : breaks) {
    const Tensor ends = at::tensor(along);
    lower.push_back(along.size() > 1 ? ends.slice(0, 0, -1) : ends);
    upper.push_back(along.size() > 1 ? ends.slice(0, 1) : ends);
  }
  return {grid_points(lower), grid_points(upper)};
}

}  // namespace

QuadratureResult integrate_over_box(const Integrand& f,
                                    const std::vector<std::vector<double>>& breaks,
                                    double tolerance, int64_t budget) {
  if (std::ranges::all_of(breaks, [](const auto& along) { return along.size() == 1; })) {
    const auto value = f(first_cells(breaks, 1).first).item<double>();
    return {.value = value, .magnitude = std::abs(value)};
  }
  const CellRule rule(breaks);
  int64_t cells_left = budget / rule.size();
  const auto [first_lower, first_upper] = first_cells(breaks, static_cast<double>(cells_left) / 2);
  QuadratureCells cells = rule(f, first_lower, first_upper);
  cells_left -= first_lower.size(0);
  while (true) {
    const QuadratureResult result{.value = cells.value.sum().item<double>(),
                                  .error = cells.error.sum().item<double>(),
                                  .magnitude = cells.magnitude.sum().item<double>()};
    if (result.error <= tolerance * result.magnitude || cells_left < 2) return result;

    const Tensor shares = (cells.upper - cells.lower) / rule.lengths();
    const Tensor can_split = shares.gather(1, cells.roughest_axis.unsqueeze(1)) > thinnest_cell;
    const auto [errors, order] = (cells.error * can_split.flatten()).sort(0, /*descending=*/true);
    const auto worst = errors[0].item<double>();
    // What is left then lies in cells that are too thin, as at a pole.
    if (!(errors.sum().item<double>() > result.error / 10)) return result;
    const int64_t count = std::min((errors > worst / 30).sum().item<int64_t>(), cells_left / 2);

    const Tensor rows = order.slice(0, 0, count);
    const Tensor lower = cells.lower.index_select(0, rows);
    const Tensor upper = cells.upper.index_select(0, rows);
    const Tensor axes = cells.roughest_axis.take(rows).unsqueeze(1);
    const Tensor middles = ((lower + upper) / 2).gather(1, axes);
    cells = cells.joined(order.slice(0, count),
                         rule(f, at::cat({lower, lower.scatter(1, axes, middles)}),
                              at::cat({upper.scatter(1, axes, middles), upper})));
    cells_left -= 2 * count;
  }
}

}  // namespace residua
