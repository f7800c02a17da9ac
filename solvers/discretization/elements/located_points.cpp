#include "solvers/discretization/elements/located_points.hpp"

#include <boost/geometry/algorithms/comparable_distance.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>

#include <algorithm>
#include <cmath>

namespace residua::elements {
namespace {

namespace bg = boost::geometry;
using TreePoint = bg::model::point<double, 3, bg::cs::cartesian>;
using TreeEntry = std::pair<bg::model::box<TreePoint>, int64_t>;
using Triple = std::array<double, 3>;

double triple_product(const Triple& a, const Triple& b, const Triple& c) {
  return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) +
         a[2] * (b[0] * c[1] - b[1] * c[0]);
}

/// Finds the cell of a point. Coordinates are padded to three.
class CellFinder {
 public:
  explicit CellFinder(const NodeSet& nodes)
      : basis_(nodes.basis),
        shapes_(at::constant_pad_nd(nodes.points.index({nodes.cells}), {0, 3 - dimension()})),
        row_(basis_.size()) {
    for (int k = 0; k <= dimension(); ++k) corners_.push_back(basis_.corner(k));
    const Tensor corners = shapes_.index_select(1, at::tensor(corners_, at::kLong));
    const Tensor bulges = (shapes_ - basis_.points().matmul(corners)).abs().amax(1);
    const Tensor extents = shapes_.amax(1) - shapes_.amin(1);
    is_curved_ = (bulges > 1e-11 * extents + 1e-14 * shapes_.abs().amax(1)).any(1);
    const Tensor lower = shapes_.amin(1) - bulges / 4 - 1e-8 * extents;
    const Tensor upper = shapes_.amax(1) + bulges / 4 + 1e-8 * extents;
    const auto from = lower.accessor<double, 2>();
    const auto to = upper.accessor<double, 2>();
    std::vector<TreeEntry> boxes;
    boxes.reserve(shapes_.size(0));
    for (int64_t c = 0; c < shapes_.size(0); ++c) {
      boxes.push_back({{{from[c][0], from[c][1], from[c][2]}, {to[c][0], to[c][1], to[c][2]}}, c});
    }
    tree_ = decltype(tree_)(boxes);
  }

  /// The cell that a point lies deepest in.
  std::pair<int64_t, Barycentric> find(const Triple& x) {
    const TreePoint point(x[0], x[1], x[2]);
    near_.clear();
    tree_.query(bg::index::intersects(point), std::back_inserter(near_));
    if (near_.empty()) tree_.query(bg::index::nearest(point, 8), std::back_inserter(near_));
    std::pair<int64_t, Barycentric> best;
    double deepest = -HUGE_VAL;
    for (const auto& [box, cell] : near_) {
      const Barycentric place = place_in(cell, x);
      if (!(depth_of(place) > deepest)) continue;
      deepest = depth_of(place);
      best = {cell, place};
      if (deepest >= 0) break;
    }
    return best;
  }

 private:
  int dimension() const { return basis_.dimension(); }
  double depth_of(const Barycentric& place) const {
    return *std::min_element(place.begin(), place.begin() + dimension() + 1);
  }

  /// Moves a place by J^-1 `gap`, where J has these columns. Returns by how much.
  double move(Barycentric& place, const std::array<Triple, 3>& j, const Triple& gap) const {
    double moved = 0;
    for (int r = 0; r < dimension(); ++r) {
      const double step =
          triple_product(gap, j[(r + 1) % 3], j[(r + 2) % 3]) / triple_product(j[0], j[1], j[2]);
      place[r + 1] += step;
      place[0] -= step;
      moved += std::abs(step);
    }
    return moved;
  }

  /// In the straight cell, and from there by Newton's method.
  Barycentric place_in(int64_t cell, const Triple& x) {
    const double* nodes = shapes_.const_data_ptr<double>() + cell * basis_.size() * 3;
    const auto from_first = [&](const double* p) {
      const double* first = nodes + 3 * corners_[0];
      return Triple{p[0] - first[0], p[1] - first[1], p[2] - first[2]};
    };
    std::array<Triple, 3> jacobian{{{}, {}, {0, 0, 1}}};
    for (int r = 0; r < dimension(); ++r) jacobian[r] = from_first(nodes + 3 * corners_[r + 1]);
    Barycentric straight{1};
    move(straight, jacobian, from_first(x.data()));
    if (!is_curved_.const_data_ptr<bool>()[cell] || depth_of(straight) < -1) return straight;

    Barycentric place = straight;
    const auto mapped = [&](std::span<const int> along) {
      basis_.evaluate(place.data(), along, row_.data());
      Triple sum{};
      for (int64_t n = 0; n < basis_.size(); ++n) {
        const Triple node = from_first(nodes + 3 * n);
        for (int a = 0; a < 3; ++a) sum[a] += row_[n] * node[a];
      }
      return sum;
    };
    for (int iteration = 0; iteration < 20; ++iteration) {
      for (int r = 0; r < dimension(); ++r) jacobian[r] = mapped({&r, 1});
      Triple gap = from_first(x.data());
      std::ranges::transform(gap, mapped({}), gap.begin(), std::minus());
      if (move(place, jacobian, gap) < 1e-7) return place;
    }
    return straight;
  }

  Lagrange basis_;
  Tensor shapes_;
  Tensor is_curved_;
  std::vector<int64_t> corners_;
  bg::index::rtree<TreeEntry, bg::index::linear<8>> tree_;
  std::vector<TreeEntry> near_;
  std::vector<double> row_;
};

}  // namespace

LocatedPoints::LocatedPoints(const NodeSet& nodes, const Tensor& points) : basis_(nodes.basis) {
  const int d = basis_.dimension();
  CellFinder finder(nodes);
  const Tensor padded = at::constant_pad_nd(points, {0, 3 - d});
  const auto x = padded.accessor<double, 2>();
  std::vector<int64_t> cells;
  std::vector<double> places;
  for (int64_t n = 0; n < points.size(0); ++n) {
    const auto [cell, place] = finder.find({x[n][0], x[n][1], x[n][2]});
    cells.push_back(cell);
    places.insert(places.end(), place.begin(), place.begin() + d + 1);
  }
  nodes_ = nodes.cells.index_select(0, at::tensor(cells, at::kLong));
  places_ = nodes.points;
  barycentric_ = at::tensor(places, at::kDouble).view({-1, d + 1});
}

Tensor LocatedPoints::weights(const std::vector<int>& along) const {
  if (along.empty()) return basis_.tabulate(barycentric_);
  Tensor shapes = places_.index({nodes_});
  shapes = shapes - shapes.slice(1, 0, 1);
  const Tensor reference = basis_.gradients(barycentric_);
  // d xi_r / d x_a. Shape: [a, r, n, 1].
  const Tensor inverses = determinants_and_inverses(at::einsum("rpn,pna->rap", {reference, shapes}))
                              .second.unsqueeze(3);
  const auto slope_along = [&](int a) { return (inverses[a] * reference).sum(0); };
  if (along.size() == 1) return slope_along(along[0]);

  // u_ab = (d xi_r / d x_a) (d xi_s / d x_b) (u_rs - u_k x_k,rs).
  Tensor second = at::zeros_like(reference[0]);
  for (int r = 0; r < basis_.dimension(); ++r) {
    for (int s = 0; s < basis_.dimension(); ++s) {
      second +=
          inverses[along[0]][r] * inverses[along[1]][s] * basis_.tabulate(barycentric_, {r, s});
    }
  }
  const Tensor bending = at::einsum("pn,pna->ap", {second, shapes}).unsqueeze(2);
  for (int k = 0; k < basis_.dimension(); ++k) second -= bending[k] * slope_along(k);
  return second;
}

Tensor LocatedPoints::evaluate(const Tensor& nodal_values, const std::vector<int>& along) const {
  const Tensor table = weights(along);
  std::vector<Tensor> rows = nodal_values.reshape({-1, nodal_values.size(-1)}).unbind();
  for (Tensor& row : rows) row = row.take(nodes_).mul_(table).sum(1);
  std::vector<int64_t> shape = nodal_values.sizes().vec();
  shape.back() = nodes_.size(0);
  return at::stack(rows).view(shape);
}

std::vector<int> axes_in(const MultiIndex& orders, int first_axis) {
  std::vector<int> axes;
  for (int a = first_axis; a < max_axes; ++a) axes.insert(axes.end(), orders[a], a - first_axis);
  return axes;
}

}  // namespace residua::elements
