#include "solvers/reference/cavity/stream_scheme.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solvers/reference/interpolation.hpp"

namespace residua {
namespace {

/// Cells at a wall are 1 - clustering times as wide as even ones, and those in the middle 1 +
/// clustering times.
constexpr double clustering = 0.95;

/// Enough to keep a derivative's interpolation above the fourth order of an extrapolated solution.
int interpolation_width(int order) { return order < 2 ? 6 : 8; }

std::vector<double> entries(const Tensor& tensor) {
  const Tensor packed = tensor.contiguous();
  return {packed.const_data_ptr<double>(), packed.const_data_ptr<double>() + packed.numel()};
}

std::vector<const StreamScheme::Node*> rows_of(const Tensor& state) {
  const auto* first = reinterpret_cast<const StreamScheme::Node*>(state.const_data_ptr<double>());
  std::vector<const StreamScheme::Node*> rows(state.size(0));
  for (int64_t i = 0; i < state.size(0); ++i) rows[i] = first + i * state.size(1);
  return rows;
}

}  // namespace

StreamScheme::Spacing::Spacing(const Axis& axis, int cells) {
  // The map is odd about both walls, so that the error has only even powers of the spacing.
  constexpr double turn = 2 * std::numbers::pi;
  const Tensor even = at::linspace(0, 1, cells + 1, at::kDouble);
  nodes = axis.min + (axis.max - axis.min) * (even - clustering / turn * at::sin(turn * even));
  nodes[cells].fill_(axis.max);
  centres = nodes.slice(0, 1) - nodes.diff() / 2;
  cell = entries(nodes.diff());
  around = entries(at::cat({nodes.slice(0, 0, 1), centres, nodes.slice(0, cells)}).diff());
}

StreamScheme::StreamScheme(const EnclosedFlow& flow, int cells)
    : equations_(flow.equations()),
      cells_(cells),
      x_(flow.axis(0), cells),
      y_(flow.axis(1), cells),
      wall_stream_(entries(flow.wall_stream(x_.nodes, y_.nodes))) {
  // The last centre is repeated, to give every table the same shape.
  const auto padded = [&](const Tensor& centres) {
    return at::cat({centres, centres.slice(0, cells - 1)});
  };
  force_ = {entries(equations_.force(grid_points({x_.nodes, padded(y_.centres)}), {})[0]),
            entries(equations_.force(grid_points({padded(x_.centres), y_.nodes}), {})[1])};
  for (const int end : {0, 1}) {
    sliding_u_[end] = entries(flow.wall_velocity(0, {1, end == 1}, x_.nodes));
    sliding_v_[end] = entries(flow.wall_velocity(1, {0, end == 1}, y_.nodes));
  }
}

double StreamScheme::face_u(Nodes nodes, int i, int j) const {
  return (nodes[i][j + 1].stream - nodes[i][j].stream) / y_.cell[j];
}

double StreamScheme::face_v(Nodes nodes, int i, int j) const {
  return (nodes[i][j].stream - nodes[i + 1][j].stream) / x_.cell[i];
}

double StreamScheme::node_u(Nodes nodes, int i, int j) const {
  if (j == 0 || j == cells_) return sliding_u_[j / cells_][i];
  return (nodes[i][j + 1].stream - nodes[i][j - 1].stream) / (2 * y_.around[j]);
}

double StreamScheme::node_v(Nodes nodes, int i, int j) const {
  if (i == 0 || i == cells_) return sliding_v_[i / cells_][j];
  return (nodes[i - 1][j].stream - nodes[i + 1][j].stream) / (2 * x_.around[i]);
}

double StreamScheme::gradient_x(Nodes nodes, int i, int j, double share) const {
  const double below = nodes[i][j].vorticity;
  const double above = nodes[i][j + 1].vorticity;
  const double vw = (node_v(nodes, i, j) * below + node_v(nodes, i, j + 1) * above) / 2;
  return entry(force_[0], i, j) - equations_.drag * face_u(nodes, i, j) +
         share * equations_.inertia * vw - equations_.viscosity * (above - below) / y_.cell[j];
}

double StreamScheme::gradient_y(Nodes nodes, int i, int j, double share) const {
  const double left = nodes[i][j].vorticity;
  const double right = nodes[i + 1][j].vorticity;
  const double uw = (node_u(nodes, i, j) * left + node_u(nodes, i + 1, j) * right) / 2;
  return entry(force_[1], i, j) - equations_.drag * face_v(nodes, i, j) -
         share * equations_.inertia * uw + equations_.viscosity * (right - left) / x_.cell[i];
}

StreamScheme::Node StreamScheme::residual(Nodes nodes, int i, int j, double share) const {
  const double dx = x_.around[i];
  const double dy = y_.around[j];
  const double left = i == 0 ? node_v(nodes, i, j) : face_v(nodes, i - 1, j);
  const double right = i == cells_ ? node_v(nodes, i, j) : face_v(nodes, i, j);
  const double below = j == 0 ? node_u(nodes, i, j) : face_u(nodes, i, j - 1);
  const double above = j == cells_ ? node_u(nodes, i, j) : face_u(nodes, i, j);
  const double kinematic =
      (right - left) * dy - (above - below) * dx - nodes[i][j].vorticity * dx * dy;
  if (i == 0 || i == cells_ || j == 0 || j == cells_) {
    return {nodes[i][j].stream - entry(wall_stream_, i, j), kinematic};
  }
  const double dynamic =
      (gradient_y(nodes, i, j, share) - gradient_y(nodes, i - 1, j, share)) * dy -
      (gradient_x(nodes, i, j, share) - gradient_x(nodes, i, j - 1, share)) * dx;
  return {kinematic, -dynamic / equations_.viscosity};
}

Tensor StreamScheme::velocity_at_nodes(const Tensor& state) const {
  const auto rows = rows_of(state);
  Tensor velocity = at::empty({2, cells_ + 1, cells_ + 1}, at::kDouble);
  auto component = velocity.accessor<double, 3>();
  for (int i = 0; i <= cells_; ++i) {
    for (int j = 0; j <= cells_; ++j) {
      component[0][i][j] = node_u(rows.data(), i, j);
      component[1][i][j] = node_v(rows.data(), i, j);
    }
  }
  return velocity;
}

Tensor StreamScheme::pressure_at_centres(const Tensor& state) const {
  const auto rows = rows_of(state);
  const Nodes nodes = rows.data();
  const Tensor pressure = at::zeros({cells_, cells_}, at::kDouble);
  auto p = pressure.accessor<double, 2>();
  // Every path gives the same sum of G. These start midway between the corners, where G is mild.
  const int middle = cells_ / 2;
  for (int i = 0; i < cells_; ++i) {
    if (i > 0) p[i][middle] = p[i - 1][middle] + gradient_x(nodes, i, middle, 1) * x_.around[i];
    for (int j = middle + 1; j < cells_; ++j) {
      p[i][j] = p[i][j - 1] + gradient_y(nodes, i, j, 1) * y_.around[j];
    }
    for (int j = middle; j > 0; --j) {
      p[i][j - 1] = p[i][j] - gradient_y(nodes, i, j, 1) * y_.around[j];
    }
  }
  for (int i = 0; i < cells_; ++i) {
    for (int j = 0; j < cells_; ++j) {
      const double u = (face_u(nodes, i, j) + face_u(nodes, i + 1, j)) / 2;
      const double v = (face_v(nodes, i, j) + face_v(nodes, i, j + 1)) / 2;
      p[i][j] -= equations_.inertia * (u * u + v * v) / 2;
    }
  }
  const Tensor areas = x_.nodes.diff().outer(y_.nodes.diff());
  return pressure - (pressure * areas).sum() / areas.sum();
}

double StreamScheme::reynolds_number(const Tensor& state) const {
  const auto speed = velocity_at_nodes(state).abs().max().item<double>();
  const auto length = at::maximum(x_.nodes.diff().sum(), y_.nodes.diff().sum()).item<double>();
  return speed * length * std::abs(equations_.inertia / equations_.viscosity);
}

Tensor StreamScheme::carried_from(const StreamScheme& other, const Tensor& state) const {
  constexpr int cubic = 4;
  const Tensor in_x = interpolation_matrix(other.x_.nodes, x_.nodes, 0, cubic);
  const Tensor in_y = interpolation_matrix(other.y_.nodes, y_.nodes, 0, cubic);
  return in_x.matmul(state.permute({2, 0, 1})).matmul(in_y.t()).permute({1, 2, 0}).contiguous();
}

Tensor StreamScheme::sample(const Tensor& state, const std::vector<Derivative>& derivatives,
                            const Tensor& x, const Tensor& y) const {
  const Tensor velocity = velocity_at_nodes(state);
  const Tensor pressure = pressure_at_centres(state);
  std::vector<Tensor> values;
  for (const auto& [field, orders] : derivatives) {
    const bool is_pressure = field == equations_.pressure;
    const auto matrix = [&](const Spacing& spacing, const Tensor& places, int order) {
      return interpolation_matrix(is_pressure ? spacing.centres : spacing.nodes, places, order,
                                  interpolation_width(order));
    };
    const Tensor known = is_pressure ? pressure : velocity[field == equations_.velocity[0] ? 0 : 1];
    values.push_back(matrix(x_, x, orders[0]).mm(known).mm(matrix(y_, y, orders[1]).t()));
  }
  return at::stack(values);
}

}  // namespace residua
