#include "solvers/discretization/volumes/volume_scheme.hpp"

#include <algorithm>
#include <cmath>

#include "equation/probe.hpp"

namespace residua {
namespace {

/// Below a half, the scheme adds no variation.
constexpr double courant_number = 0.45;

/// Shapes: [points, axes] by columns, [fields, points in any shape] -> [outputs, the same].
Tensor run(const Program& program, const Tensor& points, double t, const Tensor& fields) {
  std::fill_n(points.data_ptr<double>(), points.size(0), t);
  const Tensor rows = fields.reshape({fields.size(0), points.size(0)});
  std::vector<Tensor> values;
  for (const Derivative& d : program.derivatives()) values.push_back(rows[d.field]);
  std::vector<int64_t> shape = fields.sizes().vec();
  shape.front() = -1;
  return at::stack(program(points, values)).view(shape);
}

std::vector<Expression> newton_step(const ConservationLaw& law) {
  std::vector<Expression> excess = law.conserved;
  const auto count = static_cast<int>(excess.size());
  for (int i = 0; i < count; ++i) excess[i] = excess[i] - Expression::of({count + i});
  return law.solve_for_fields(excess);
}

}  // namespace

VolumeScheme::VolumeScheme(const Problem& problem, const ConservationLaw& law, BoxGrid cells)
    : cells_(std::move(cells)),
      centres_(cells_.points(1)),
      sources_(law.sources, problem.parameters),
      newton_step_(newton_step(law), problem.parameters),
      is_linear_(std::ranges::all_of(law.conserved, is_linear)),
      t_(problem.axes[0].min) {
  const int64_t count = std::ssize(law.conserved);
  for (int64_t a = 0; a < std::ssize(cells_.lines); ++a) {
    is_periodic_.push_back(problem.axes[a + 1].periodic);
    BoxGrid faces = cells_;
    GridLine& line = faces.lines[a];
    line = {line.min, line.max, line.points + 1};
    std::vector<Expression> parts = law.conserved;
    parts.insert(parts.end(), law.fluxes[a].begin(), law.fluxes[a].end());
    parts.push_back(law.wave_speed(a));
    faces_.push_back({Program(parts, problem.parameters), faces.points(1).t().repeat({1, 3}).t()});
    for (const int64_t side : {0, 1}) {
      line.places = {side == 0 ? line.min : line.max};
      line.points = 1;
      for (int64_t field = 0; field < count; ++field) {
        const std::optional<Expression>& value = law.given[a][side][field];
        if (!value) continue;
        const bool is_zero =
            value->is_constant() && constant_value(*value, problem.parameters) == 0;
        walls_.try_emplace({a, side, field}, Program({*value}, problem.parameters), faces.points(1),
                           is_zero && count > 1);
      }
    }
  }
  w_ = run(Program(law.initial, problem.parameters), centres_, t_,
           at::empty(cells_.shape(), at::kDouble).unsqueeze(0));
  u_ = run(Program(law.conserved, problem.parameters), centres_, t_, w_);
}

Tensor VolumeScheme::with_ghosts(double t, const Tensor& w, int64_t axis) {
  const int64_t dim = axis + 1;
  if (is_periodic_[axis]) return at::cat({w.slice(dim, -2), w, w.slice(dim, 0, 2)}, dim);
  const std::array ghosts = {w.slice(dim, 0, 2).flip(dim), w.slice(dim, -2).flip(dim)};
  for (const auto& [key, wall] : walls_) {
    if (key[0] != axis) continue;
    const Tensor ghost = ghosts[key[1]].narrow(0, key[2], 1);
    ghost.copy_(wall.reflects ? -ghost : run(wall.value, wall.points, t, ghost.narrow(dim, 0, 1)));
  }
  return at::cat({ghosts[0], w, ghosts[1]}, dim);
}

VolumeScheme::Rate VolumeScheme::rate(double t, const Tensor& w) {
  const int64_t m = w.size(0);
  Rate found{-run(sources_, centres_, t, w), 0};
  for (int64_t a = 0; a < std::ssize(faces_); ++a) {
    const int64_t dim = a + 1;
    const Tensor padded = with_ghosts(t, w, a);
    const Tensor steps = padded.diff(1, dim);
    const Tensor behind = steps.slice(dim, 0, -1);
    const Tensor ahead = steps.slice(dim, 1);
    const Tensor slope =
        at::maximum(at::minimum(behind, ahead), at::maximum(behind, ahead).clamp_max(0));
    const Tensor left = at::add(padded.slice(dim, 1, -2), slope.slice(dim, 0, -1), 0.5);
    const Tensor right = at::add(padded.slice(dim, 2, -1), slope.slice(dim, 1), -0.5);
    // A flux that is not convex can be fastest between the two states.
    const Tensor parts = run(faces_[a].program, faces_[a].points, t,
                             at::stack({left, right, (left + right) / 2}, 1));
    const Tensor speed = parts[2 * m].amax(0);
    const Tensor u = parts.narrow(0, 0, m);
    const Tensor f = parts.narrow(0, m, m);
    // (F(left) + F(right) - speed (U(right) - U(left))) / 2
    const Tensor twice =
        (f.select(1, 0) + f.select(1, 1)).addcmul_(speed, u.select(1, 0) - u.select(1, 1));
    const double h = cells_.lines[a].spacing();
    found.change.add_(twice.diff(1, dim), -0.5 / h);
    found.signal += speed.max().item<double>() / h;
  }
  return found;
}

Tensor VolumeScheme::fields_of(double t, const Tensor& u, Tensor w) {
  for (int iteration = 0; iteration < 100; ++iteration) {
    const Tensor change = run(newton_step_, centres_, t, at::cat({w, u}));
    if (is_linear_) return w - change;
    // A step far beyond the present values can overshoot a steep U for good.
    const Tensor sizes = w.abs().flatten(1).amax(1);
    if (w.size(0) == 1 && sizes.item<double>() > 0) change.clamp_(-sizes, sizes);
    w = w - change;
    if (!(change.abs().flatten(1).amax(1) > 1e-8 * sizes).any().item<bool>()) break;
  }
  return w;
}

bool VolumeScheme::step(double longest) {
  const Rate first = rate(t_, w_);
  double h = std::min(longest, courant_number / first.signal);
  // A source can speed the waves up within a step, as from rest.
  for (int halvings = 0; halvings < 40 && std::isfinite(first.signal); ++halvings, h /= 2) {
    // U* = U + h L(U);  U <- (U + U* + h L(U*)) / 2
    const Tensor trial = at::add(u_, first.change, h);
    const Tensor w = fields_of(t_ + h, trial, w_);
    const Rate second = rate(t_ + h, w);
    if (!(h * second.signal < 1.2 * courant_number)) continue;
    t_ += h;
    u_ = (u_ + trial).add_(second.change, h).mul_(0.5);
    w_ = fields_of(t_, u_, w);
    return std::isfinite(w_.sum().item<double>());
  }
  return false;
}

}  // namespace residua
