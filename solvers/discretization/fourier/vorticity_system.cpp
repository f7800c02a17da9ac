// With w = v_x - u_y, the curl of the equation of momentum and its mean over the box are
//
//     mass w_t = viscosity Lap w - drag w + curl force - inertia N,
//     mass mean(U)_t = -drag mean(U) + mean(force),
//
// where N = U . grad w = (v^2 - u^2)_xy + (uv)_xx - (uv)_yy, which takes four transforms.

#include "solvers/discretization/fourier/vorticity_system.hpp"

#include <algorithm>
#include <numbers>

#include "solvers/discretization/fourier/evolution.hpp"
#include "solvers/discretization/probing.hpp"

namespace residua {
namespace {

constexpr Complex imaginary{0, 1};

}  // namespace

VorticitySystem::VorticitySystem(IncompressibleFlow flow, Program velocity, const BoxGrid& grid)
    : SpectralSystem(FourierBasis(grid), 1),
      flow_(std::move(flow)),
      start_(std::move(velocity)),
      mean_scale_(2 * std::numbers::pi / std::max(grid.lines[0].length(), grid.lines[1].length())) {
  const double diffusion = flow_.viscosity / flow_.mass;
  set_couplings({{0, 0, diffusion, {0, 2, 0}},
                 {0, 0, diffusion, {0, 0, 2}},
                 {0, 0, -flow_.drag / flow_.mass, {}}});
  const Spectrum x = basis().symbol({0, 1, 0});
  const Spectrum y = basis().symbol({0, 0, 1});
  const Spectrum xx = basis().symbol({0, 2, 0});
  const Spectrum yy = basis().symbol({0, 0, 2});
  for (int64_t mode = 0; mode < basis().modes(); ++mode) {
    waves_.push_back({.x = x[mode].imag(),
                      .y = y[mode].imag(),
                      .inverse_square = mode == 0 ? 0 : -1 / (xx[mode] + yy[mode]).real(),
                      .interacts = basis().is_within_two_thirds(mode)});
  }
}

void VorticitySystem::rest(double t, ConstValues w, Values out) {
  velocity_ = masked_velocity(w);
  const auto& [u, v] = velocity_;
  advect((v * v).addcmul_(u, u, -1), u * v, out);
  update_force(t);
  const ConstValues forcing = span_of(forcing_);
  for (std::size_t p = 0; p < out.size(); ++p) out[p] += forcing[p];
}

void VorticitySystem::tangent(ConstValues z, Values out) {
  const auto& [u, v] = velocity_;
  const auto [du, dv] = masked_velocity(z);
  advect(2 * (v * dv - u * du), u * dv + v * du, out);
}

void VorticitySystem::advect(const Tensor& difference, const Tensor& product, Values out) {
  const Spectrum a = analyse(difference);
  const Spectrum b = analyse(product);
  const double factor = -flow_.inertia / flow_.mass;
  for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
    const Wave& k = waves_[mode];
    const Complex sum = k.interacts ? (k.y * k.y - k.x * k.x) * b[mode] - k.x * k.y * a[mode] : 0;
    out[2 * mode] = factor * sum.real();
    out[2 * mode + 1] = factor * sum.imag();
  }
}

Tensor VorticitySystem::start(double t) {
  const std::vector<Tensor> velocity = start_(points(t), {});
  return state_of({analyse(velocity[0]), analyse(velocity[1])});
}

Spectrum VorticitySystem::spectrum_at(double t, ConstValues w, const Derivative& derivative) {
  Spectrum spectrum = derivative.field == flow_.pressure
                          ? pressure_of(t, w)
                          : velocity_of(w, derivative.field == flow_.velocity[0] ? 0 : 1);
  std::ranges::transform(spectrum, filter(derivative.orders), spectrum.begin(), std::multiplies());
  return spectrum;
}

Spectrum VorticitySystem::analyse(const Tensor& values) {
  const std::span<const Complex> spectrum = basis().analyse(span_of(values.contiguous()));
  return {spectrum.begin(), spectrum.end()};
}

Tensor VorticitySystem::state_of(const VectorSpectrum& field) const {
  std::vector<double> w = {mean_scale_ * field[0][0].real(), mean_scale_ * field[1][0].real()};
  for (std::size_t mode = 1; mode < waves_.size(); ++mode) {
    const Wave& k = waves_[mode];
    const Complex curl = imaginary * (k.x * field[1][mode] - k.y * field[0][mode]);
    w.insert(w.end(), {curl.real(), curl.imag()});
  }
  return at::tensor(w, at::kDouble);
}

Spectrum VorticitySystem::velocity_of(ConstValues w, int component) const {
  // U = (psi_y, -psi_x) + mean(U), where -Lap psi = w.
  Spectrum velocity(waves_.size(), w[component] / mean_scale_);
  for (std::size_t mode = 1; mode < waves_.size(); ++mode) {
    const Wave& k = waves_[mode];
    velocity[mode] =
        (component == 0 ? k.y : -k.x) * k.inverse_square * Complex(-w[2 * mode + 1], w[2 * mode]);
  }
  return velocity;
}

std::array<Tensor, 2> VorticitySystem::masked_velocity(ConstValues w) {
  std::array<Tensor, 2> values;
  for (const int c : {0, 1}) {
    const Spectrum velocity = velocity_of(w, c);
    std::ranges::transform(velocity, waves_, basis().spectrum().begin(),
                           [](Complex u, const Wave& k) { return k.interacts ? u : 0; });
    values[c] = at::empty({basis().grid().size()}, at::kDouble);
    basis().synthesise(span_of(values[c]));
  }
  return values;
}

Spectrum VorticitySystem::pressure_of(double t, ConstValues w) {
  // Lap p = div force - inertia ((uu)_xx + 2 (uv)_xy + (vv)_yy)
  const auto [u, v] = masked_velocity(w);
  const Spectrum uu = analyse(u * u);
  const Spectrum uv = analyse(u * v);
  const Spectrum vv = analyse(v * v);
  update_force(t);
  Spectrum pressure(waves_.size());
  for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
    const Wave& k = waves_[mode];
    const Complex divergence = imaginary * (k.x * force_[0][mode] + k.y * force_[1][mode]);
    const Complex stress =
        k.interacts ? k.x * k.x * uu[mode] + 2 * k.x * k.y * uv[mode] + k.y * k.y * vv[mode] : 0;
    pressure[mode] = -k.inverse_square * (divergence + flow_.inertia * stress);
  }
  return pressure;
}

void VorticitySystem::update_force(double t) {
  const Tensor values = at::stack(flow_.force(points(t), {}));
  if (force_values_.defined() && values.equal(force_values_)) return;
  force_values_ = values;
  force_ = {analyse(values[0]), analyse(values[1])};
  forcing_ = state_of(force_) / flow_.mass;
}

Program initial_velocity(const Problem& problem, const IncompressibleFlow& flow) {
  if (!problem.has_time()) throw NotCovered("the problem is steady");
  if (flow.mass == 0) throw NotCovered("the velocity has no time derivative");
  if (problem.axes[0].periodic) throw NotCovered("time is periodic");
  if (!problem.axes[1].periodic || !problem.axes[2].periodic) {
    throw NotCovered("the flow is not periodic along both axes");
  }
  const std::vector<Derivative> unknowns = {{flow.velocity[0]}, {flow.velocity[1]}};
  const Expression u = initial_value(problem, unknowns[0]);
  const Expression v = initial_value(problem, unknowns[1]);
  if (problem.families.size() > 5) {
    throw NotCovered("the problem has conditions besides the initial velocity");
  }

  const std::vector<Expression> gradient = {u.along(1), v.along(2), u.along(2), v.along(1)};
  std::vector<Derivative> named;
  for (const Expression& entry : gradient) {
    std::ranges::copy(entry.derivatives(), std::back_inserter(named));
  }
  const std::vector<Tensor> slopes = Program(gradient, problem.parameters, named)(
      moved_to(problem, Side{}, points_inside(problem)), {});
  if (!negligible(slopes[0] + slopes[1], at::stack(slopes).abs().sum(0))) {
    throw NotCovered("the initial velocity has a divergence");
  }
  return {{u, v}, problem.parameters, unknowns};
}

}  // namespace residua
