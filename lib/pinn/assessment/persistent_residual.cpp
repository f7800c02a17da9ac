#include "pinn/assessment/persistent_residual.hpp"

#include <algorithm>
#include <cmath>

#include "equation/axes.hpp"
#include "equation/probe.hpp"

namespace residua {
namespace {

/// A cell counts if its integral is this share of that of the magnitude, and so many times its own
/// sampling error.
constexpr double one_signed_share = 0.6;
constexpr double significance = 3;
constexpr double most_missed = 0.85;
constexpr double large_residual = 3e-3;

int highest_order(const JetShape& shape) {
  int order = 0;
  for (int c = 0; c < shape.chain_count; ++c) {
    order = std::max(order, shape.chains[c].order + (shape.chains[c].next_weight != 0 ? 1 : 0));
  }
  return order;
}

/// Shapes: [n, axes] -> [n], int64.
Tensor cells_of(const Tensor& points, const std::vector<Axis>& axes, int64_t per_axis) {
  Tensor cells = at::zeros({points.size(0)}, at::kLong);
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    const Tensor share = share_along(axes[a], points.select(1, a));
    cells = cells * per_axis + (share * per_axis).to(at::kLong).clamp(0, per_axis - 1);
  }
  return cells;
}

/// The sum of the squares that rows b = q r would have if r were its mean in each cell that counts,
/// and zero in the others. Shapes: [n] each.
double squares_of_means(const Tensor& b, const Tensor& q, const Tensor& cells, bool is_sampled) {
  const Tensor terms = q * b;
  const Tensor sums = cells.bincount(terms).abs();
  Tensor counts = sums > one_signed_share * cells.bincount(terms.abs());
  if (is_sampled) counts &= sums > significance * cells.bincount(terms.square()).sqrt();
  return (sums.square() / cells.bincount(q.square()) * counts).nansum().item<double>();
}

/// The root of the sum of the squares that those rows would have if r had its mean magnitude
/// everywhere. A singular corner adds little to that.
double spread_size(const Tensor& b, const Tensor& q) {
  return share_of(q.dot(b.abs()).item<double>(), q.norm().item<double>());
}

}  // namespace

PersistentResidual persistent_residual(const ErrorEquation& equation, double amplification) {
  const Problem& problem = equation.problem();
  const Linearisation& unseen = equation.unseen_rows();
  const std::vector<Tensor> left = (unseen.residual() - unseen.apply(equation.solution()))
                                       .nan_to_num(0, 0, 0)
                                       .split_with_sizes(equation.unseen().counts);
  const std::vector<Tensor> before =
      unseen.residual().nan_to_num(0, 0, 0).split_with_sizes(equation.unseen().counts);
  PersistentResidual largest;
  int64_t k = 0;
  for (const Rows& rows : equation.unseen().parts) {
    const int64_t n = rows.points.size(0);
    const Tensor q = rows.root_weight.expand({rows.readout->size(), n});
    for (int64_t e = 0; e < q.size(0); ++e, ++k) {
      const Family& family = problem.families[k];
      if (family.role == Role::data) continue;
      const auto keep_larger = [&](double size) {
        if (size > largest.size) largest = {.size = size, .family = family.name};
      };
      // Points that are left out as not finite must not pass for fitted ones.
      keep_larger(equation.unseen().not_finite[k].item<double>() - 0.05);
      const auto to_outputs = equation.to_outputs()[k].item<double>();
      // Where the basis misses most of a large residual, that may have any effect.
      if (const double spread = spread_size(left[k], q[e]);
          family.role == Role::equation && spread > most_missed * spread_size(before[k], q[e]) &&
          spread * std::sqrt(to_outputs) > large_residual) {
        keep_larger(spread * std::sqrt(to_outputs) * std::max(amplification, 1.0));
      }
      const int64_t dimension = std::ssize(problem.axes) - (family.sides.empty() ? 0 : 1);
      // A residual on a side reaches about one cell into the domain.
      const double order = highest_order(rows.readout->shape()) + (family.sides.empty() ? 0 : 0.5);
      for (int64_t per_axis = 1; per_axis <= (dimension > 0 ? 64 : 2); per_axis *= 2) {
        if (per_axis > 2 && n < significance * significance * std::pow(per_axis, dimension)) break;
        const double squares = squares_of_means(
            left[k], q[e], cells_of(rows.points, problem.axes, per_axis), dimension > 0);
        keep_larger(std::sqrt(squares * to_outputs) / std::pow(per_axis, order));
      }
    }
  }
  return largest;
}

double smooth_share(const ErrorEquation& equation, const Tensor& rows) {
  const std::vector<Axis>& axes = equation.problem().axes;
  const Tensor finite = rows.nan_to_num(0, 0, 0);
  const std::vector<Tensor> by_family = finite.split_with_sizes(equation.unseen().counts);
  double smooth = 0;
  int64_t k = 0;
  for (const Rows& part : equation.unseen().parts) {
    const Tensor cells = cells_of(part.points, axes, axes.size() > 2 ? 2 : 4);
    const Tensor q = part.root_weight.expand({part.readout->size(), part.points.size(0)});
    for (int64_t e = 0; e < q.size(0); ++e, ++k) {
      smooth += squares_of_means(by_family[k], q[e], cells, part.points.size(0) > 2);
    }
  }
  return share_of(smooth, finite.square().sum().item<double>());
}

}  // namespace residua
