#include "solvers/discretization/cavity/stream_system.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "solvers/discretization/transfer.hpp"

namespace residua {
namespace {

/// Cells at a wall are 1 - clustering times as wide as even ones, and those in the middle 1 +
/// clustering times.
constexpr double clustering = 0.95;

/// Enough to keep a derivative's interpolation above the fourth order of an extrapolated solution.
int interpolation_width(int order) { return order < 2 ? 6 : 8; }

constexpr int colours = 18;

}  // namespace

BoxGrid StreamSystem::clustered_grid(const EnclosedFlow& flow, int64_t cells) {
  // The map is odd about both walls, so that the error has only even powers of the spacing.
  constexpr double turn = 2 * std::numbers::pi;
  BoxGrid grid = grid_of_cells(flow.axes(), cells);
  for (GridLine& line : grid.lines) {
    const Tensor even = at::linspace(0, 1, cells + 1, at::kDouble);
    line.places =
        read_back(line.min + line.length() * (even - clustering / turn * sin(turn * even)));
    line.places.back() = line.max;
  }
  return grid;
}

StreamSystem::Spacing::Spacing(const GridLine& line)
    : nodes(line),
      centres{line.min, line.max, line.cells(), PointLayout::centres},
      cell(read_back(line.coordinates().diff())),
      around(read_back(line.weights())) {
  for (int64_t i = 0; i < line.cells(); ++i) centres.places.push_back(line.places[i] + cell[i] / 2);
}

StreamSystem::StreamSystem(const EnclosedFlow& flow, const BoxGrid& grid, MPI_Comm comm)
    : DiscreteSystem(Partition(grid.lines[0].points, 2 * grid.lines[1].points, comm),
                     grid.weights(2)),
      equations_(flow.equations()),
      cells_(static_cast<int>(grid.lines[0].cells())),
      x_(grid.lines[0]),
      y_(grid.lines[1]) {
  const Tensor x = x_.nodes.coordinates();
  const Tensor y = y_.nodes.coordinates();
  wall_stream_ = read_back(flow.wall_stream(x, y));
  // The last centre is repeated, to give every table the same shape.
  const auto padded = [&](const Spacing& along) {
    return at::cat({along.centres.coordinates(), along.centres.coordinates().slice(0, -1)});
  };
  force_ = {read_back(equations_.force(grid_points({x, padded(y_)}), {})[0]),
            read_back(equations_.force(grid_points({padded(x_), y}), {})[1])};
  for (const int end : {0, 1}) {
    sliding_u_[end] = read_back(flow.wall_velocity(0, {1, end == 1}, x));
    sliding_v_[end] = read_back(flow.wall_velocity(1, {0, end == 1}, y));
  }
}

double StreamSystem::face_u(Nodes nodes, int i, int j) const {
  return (nodes[i][j + 1].stream - nodes[i][j].stream) / y_.cell[j];
}

double StreamSystem::face_v(Nodes nodes, int i, int j) const {
  return (nodes[i][j].stream - nodes[i + 1][j].stream) / x_.cell[i];
}

double StreamSystem::node_u(Nodes nodes, int i, int j) const {
  if (j == 0 || j == cells_) return sliding_u_[j / cells_][i];
  return (nodes[i][j + 1].stream - nodes[i][j - 1].stream) / (2 * y_.around[j]);
}

double StreamSystem::node_v(Nodes nodes, int i, int j) const {
  if (i == 0 || i == cells_) return sliding_v_[i / cells_][j];
  return (nodes[i - 1][j].stream - nodes[i + 1][j].stream) / (2 * x_.around[i]);
}

double StreamSystem::gradient_x(Nodes nodes, int i, int j) const {
  const double below = nodes[i][j].vorticity;
  const double above = nodes[i][j + 1].vorticity;
  const double vw = (node_v(nodes, i, j) * below + node_v(nodes, i, j + 1) * above) / 2;
  return entry(force_[0], i, j) - equations_.drag * face_u(nodes, i, j) +
         share_ * equations_.inertia * vw - equations_.viscosity * (above - below) / y_.cell[j];
}

double StreamSystem::gradient_y(Nodes nodes, int i, int j) const {
  const double left = nodes[i][j].vorticity;
  const double right = nodes[i + 1][j].vorticity;
  const double uw = (node_u(nodes, i, j) * left + node_u(nodes, i + 1, j) * right) / 2;
  return entry(force_[1], i, j) - equations_.drag * face_v(nodes, i, j) -
         share_ * equations_.inertia * uw + equations_.viscosity * (right - left) / x_.cell[i];
}

StreamSystem::Node StreamSystem::equations_at(Nodes nodes, int i, int j) const {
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
  const double dynamic = (gradient_y(nodes, i, j) - gradient_y(nodes, i - 1, j)) * dy -
                         (gradient_x(nodes, i, j) - gradient_x(nodes, i, j - 1)) * dx;
  return {kinematic, -dynamic / equations_.viscosity};
}

Tensor StreamSystem::residual(const Instant& at) {
  const Nodes nodes(at.w, cells_);
  Tensor f = at::empty({rows().end() - rows().first()}, at::kDouble);
  auto* next = reinterpret_cast<Node*>(f.data_ptr<double>());
  const int64_t line = 2 * nodes.stride;
  for (int i = static_cast<int>(rows().first() / line); i < rows().end() / line; ++i) {
    for (int j = 0; j <= cells_; ++j) *next++ = equations_at(nodes, i, j);
  }
  return f;
}

template <class Visit>
void StreamSystem::for_entries(Visit visit) const {
  const int n = cells_ + 1;
  for (auto row = static_cast<int>(rows().first()); row < rows().end(); ++row) {
    const int i = row / 2 / n;
    const int j = row / 2 % n;
    for (int a = std::max(i - 1, 0); a < std::min(i + 2, n); ++a) {
      for (int b = 2 * std::max(j - 1, 0); b < 2 * std::min(j + 2, n); ++b) {
        visit(row, 2 * n * a + b, 6 * (a % 3) + b % 6);
      }
    }
  }
}

Matrix StreamSystem::make_matrix() {
  std::vector<PetscInt> is;
  std::vector<PetscInt> js;
  for_entries([&](int row, int column, int /*colour*/) {
    is.push_back(row);
    js.push_back(column);
  });
  return rows().matrix_with(std::move(is), std::move(js));
}

void StreamSystem::linearise(const Instant& at, double /*shift*/, Mat matrix) {
  // F is linear in each unknown, so a long difference is exact.
  const double h = std::max(at.w.abs().max().item<double>(), 1.0);
  const Tensor f = residual(at);
  const Tensor slopes = at::empty({colours, f.size(0)}, at::kDouble);
  for (int colour = 0; colour < colours; ++colour) {
    const Tensor moved = at.w.clone();
    moved.view({cells_ + 1, -1}).slice(0, colour / 6, {}, 3).slice(1, colour % 6, {}, 6).add_(h);
    slopes[colour].copy_(residual({.w = moved}).sub_(f).div_(h));
  }
  const auto slope = slopes.accessor<double, 2>();
  std::vector<double> values;
  values.reserve(slopes.numel());
  for_entries([&, first = rows().first()](int row, int /*column*/, int colour) {
    values.push_back(slope[colour][row - first]);
  });
  check(MatSetValuesCOO(matrix, values.data(), INSERT_VALUES));
}

void StreamSystem::choose_solver(KSP krylov, [[maybe_unused]] Mat matrix) {
  PC inverse = nullptr;
  check(KSPSetType(krylov, KSPGMRES));
  check(KSPSetTolerances(krylov, 1e-4, PETSC_CURRENT, PETSC_CURRENT, /*maxits=*/90));
  check(KSPGetPC(krylov, &inverse));
#ifdef PETSC_HAVE_MUMPS
  Mat factors = nullptr;
  check(KSPSetOperators(krylov, matrix, matrix));
  check(PCSetType(inverse, PCLU));
  check(PCFactorSetMatSolverType(inverse, MATSOLVERMUMPS));
  check(PCFactorSetUpMatSolverType(inverse));
  check(PCFactorGetMatrix(inverse, &factors));
  check(MatMumpsSetIcntl(factors, 7, 2));  // Order by minimum fill, which draws no random numbers.
  check(MatMumpsSetCntl(factors, 1, 1e-8));  // Seldom pivot: GMRES mends what that loses.
#else
  check(PCSetType(inverse, PCREDUNDANT));
#endif
}

Tensor StreamSystem::velocity_at_nodes(const Tensor& state) const {
  const Nodes nodes(state, cells_);
  Tensor velocity = at::empty({2, cells_ + 1, cells_ + 1}, at::kDouble);
  auto component = velocity.accessor<double, 3>();
  for (int i = 0; i <= cells_; ++i) {
    for (int j = 0; j <= cells_; ++j) {
      component[0][i][j] = node_u(nodes, i, j);
      component[1][i][j] = node_v(nodes, i, j);
    }
  }
  return velocity;
}

Tensor StreamSystem::pressure_at_centres(const Tensor& state) const {
  const Nodes nodes(state, cells_);
  const Tensor pressure = at::zeros({cells_, cells_}, at::kDouble);
  auto p = pressure.accessor<double, 2>();
  // Every path gives the same sum of G. These start midway between the corners, where G is mild.
  const int middle = cells_ / 2;
  for (int i = 0; i < cells_; ++i) {
    if (i > 0) p[i][middle] = p[i - 1][middle] + gradient_x(nodes, i, middle) * x_.around[i];
    for (int j = middle + 1; j < cells_; ++j) {
      p[i][j] = p[i][j - 1] + gradient_y(nodes, i, j) * y_.around[j];
    }
    for (int j = middle; j > 0; --j) {
      p[i][j - 1] = p[i][j] - gradient_y(nodes, i, j) * y_.around[j];
    }
  }
  for (int i = 0; i < cells_; ++i) {
    for (int j = 0; j < cells_; ++j) {
      const double u = (face_u(nodes, i, j) + face_u(nodes, i + 1, j)) / 2;
      const double v = (face_v(nodes, i, j) + face_v(nodes, i, j + 1)) / 2;
      p[i][j] -= equations_.inertia * (u * u + v * v) / 2;
    }
  }
  const Tensor areas = at::tensor(x_.cell, at::kDouble).outer(at::tensor(y_.cell, at::kDouble));
  return pressure - (pressure * areas).sum() / areas.sum();
}

double StreamSystem::reynolds_number(const Tensor& state) const {
  const auto speed = velocity_at_nodes(state).abs().max().item<double>();
  const double length = std::max(x_.nodes.length(), y_.nodes.length());
  return speed * length * std::abs(equations_.inertia / equations_.viscosity);
}

Tensor StreamSystem::sample(const Tensor& state, const std::vector<Derivative>& derivatives,
                            const Tensor& x, const Tensor& y) const {
  const Tensor velocity = velocity_at_nodes(state);
  const Tensor pressure = pressure_at_centres(state);
  std::vector<Tensor> values;
  for (const auto& [field, orders] : derivatives) {
    const bool is_pressure = field == equations_.pressure;
    const auto along = [&](const Spacing& spacing, const Tensor& places, int order) {
      return Interpolation(is_pressure ? spacing.centres : spacing.nodes, places, order,
                           interpolation_width(order));
    };
    const Tensor known = is_pressure ? pressure : velocity[field == equations_.velocity[0] ? 0 : 1];
    values.push_back(along(y_, y, orders[1])(along(x_, x, orders[0])(known), 1));
  }
  return at::stack(values);
}

}  // namespace residua
