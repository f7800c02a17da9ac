// With w = v_x - u_y, the curl of the equation of momentum and its mean over the box are
//
//     mass w_t = viscosity Lap w - drag w + curl force - inertia N,
//     mass mean(U)_t = -drag mean(U) + mean(force),
//
// where N = U . grad w = (v^2 - u^2)_xy + (uv)_xx - (uv)_yy, which takes four transforms.

#include "solvers/reference/vorticity_solver.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "solvers/reference/fourier_grid.hpp"
#include "solvers/reference/probing.hpp"

namespace residua {
namespace {

constexpr Complex i{0, 1};

using VectorSpectrum = std::array<Spectrum, 2>;

/// The state is [mode, real or imaginary part] of the vorticity. Its mean is always zero, so the
/// first mode holds the mean velocity instead, times the longest wave's number.
class VorticitySystem : public SemilinearSystem {
 public:
  VorticitySystem(const Problem& problem, const IncompressibleFlow& flow, int64_t modes)
      : flow_(flow), grid_(problem, modes) {
    std::array<double, 2> unit{};
    for (const int c : {0, 1}) {
      unit[c] = 2 * std::numbers::pi / (problem.axes[c + 1].max - problem.axes[c + 1].min);
    }
    mean_scale_ = std::min(unit[0], unit[1]);
    const Spectrum xx = grid_.symbol({0, 2, 0});
    const Spectrum yy = grid_.symbol({0, 0, 2});
    const Spectrum x = grid_.symbol({0, 1, 0});
    const Spectrum y = grid_.symbol({0, 0, 1});
    for (int64_t mode = 0; mode < grid_.modes(); ++mode) {
      const double square = -(xx[mode] + yy[mode]).real();
      const int64_t highest = std::llround(
          std::max(std::sqrt(-xx[mode].real()) / unit[0], std::sqrt(-yy[mode].real()) / unit[1]));
      waves_.push_back({.x = x[mode].imag(),
                        .y = y[mode].imag(),
                        .square = square,
                        .inverse_square = mode == 0 ? 0 : 1 / square,
                        .interacts = 3 * highest < modes});
    }
  }

  Tensor linear_blocks() const override {
    std::vector<double> rates;
    for (const Wave& k : waves_) {
      rates.insert(rates.end(), 2, -(flow_.viscosity * k.square + flow_.drag) / flow_.mass);
    }
    return at::tensor(rates).view({-1, 1, 1});
  }

  void rest(double t, std::span<const double> w, std::span<double> rate) override {
    const auto [u, v] = interacting_velocity(w);
    const Spectrum difference = grid_.analyse((v * v).addcmul_(u, u, -1));
    const Spectrum product = grid_.analyse(u * v);
    update_force(t);
    for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
      const Wave& k = waves_[mode];
      const Complex advection =
          k.interacts ? (k.y * k.y - k.x * k.x) * product[mode] - k.x * k.y * difference[mode] : 0;
      rate[2 * mode] = (forcing_[2 * mode] - flow_.inertia * advection.real()) / flow_.mass;
      rate[2 * mode + 1] = (forcing_[2 * mode + 1] - flow_.inertia * advection.imag()) / flow_.mass;
    }
  }

  std::vector<double> start(const Program& velocity, double t) {
    return state_of(analyse(velocity(grid_.points(t), {})));
  }

  /// Each derivative in space on the problem's grid.
  std::vector<Tensor> sample(const std::vector<Derivative>& derivatives, double t,
                             std::span<const double> w) {
    const VectorSpectrum velocity = velocity_of(w, Waves::all);
    const Spectrum pressure = pressure_of(t, w);
    std::vector<Tensor> values;
    for (const auto& [field, orders] : derivatives) {
      const Spectrum& base =
          field == flow_.pressure ? pressure : velocity[field == flow_.velocity[0] ? 0 : 1];
      Spectrum spectrum = grid_.symbol(orders);
      std::ranges::transform(spectrum, base, spectrum.begin(), std::multiplies());
      values.push_back(grid_.sample(spectrum));
    }
    return values;
  }

 private:
  struct Wave {
    double x;
    double y;
    double square;
    double inverse_square;
    /// By the 2/3 rule. The other waves stay in the state, so that a start or a force too fine for
    /// two resolutions is not dropped by both alike.
    bool interacts;
  };
  enum class Waves { all, interacting };

  VectorSpectrum analyse(const std::vector<Tensor>& components) {
    return {grid_.analyse(components[0]), grid_.analyse(components[1])};
  }

  /// The curl and the mean of a vector field.
  std::vector<double> state_of(const VectorSpectrum& field) const {
    std::vector<double> w = {mean_scale_ * field[0][0].real(), mean_scale_ * field[1][0].real()};
    for (std::size_t mode = 1; mode < waves_.size(); ++mode) {
      const Complex curl = i * (waves_[mode].x * field[1][mode] - waves_[mode].y * field[0][mode]);
      w.insert(w.end(), {curl.real(), curl.imag()});
    }
    return w;
  }

  /// U = (psi_y, -psi_x) + mean(U), where -Lap psi = w.
  VectorSpectrum velocity_of(std::span<const double> w, Waves which) const {
    VectorSpectrum velocity{Spectrum(waves_.size()), Spectrum(waves_.size())};
    for (std::size_t mode = 1; mode < waves_.size(); ++mode) {
      const Wave& k = waves_[mode];
      if (which == Waves::interacting && !k.interacts) continue;
      const Complex i_psi = k.inverse_square * Complex(-w[2 * mode + 1], w[2 * mode]);
      velocity[0][mode] = k.y * i_psi;
      velocity[1][mode] = -k.x * i_psi;
    }
    for (const int c : {0, 1}) velocity[c][0] = w[c] / mean_scale_;
    return velocity;
  }

  std::array<Tensor, 2> interacting_velocity(std::span<const double> w) {
    const VectorSpectrum velocity = velocity_of(w, Waves::interacting);
    return {grid_.synthesise(velocity[0]), grid_.synthesise(velocity[1])};
  }

  /// Lap p = div force - inertia ((uu)_xx + 2 (uv)_xy + (vv)_yy).
  Spectrum pressure_of(double t, std::span<const double> w) {
    const auto [u, v] = interacting_velocity(w);
    const auto [uu, vv] = analyse({u * u, v * v});
    const Spectrum uv = grid_.analyse(u * v);
    update_force(t);
    Spectrum pressure(waves_.size());
    for (std::size_t mode = 0; mode < waves_.size(); ++mode) {
      const Wave& k = waves_[mode];
      const Complex divergence = i * (k.x * force_[0][mode] + k.y * force_[1][mode]);
      const Complex stress =
          k.interacts ? k.x * k.x * uu[mode] + 2 * k.x * k.y * uv[mode] + k.y * k.y * vv[mode] : 0;
      pressure[mode] = -k.inverse_square * (divergence + flow_.inertia * stress);
    }
    return pressure;
  }

  /// A force that has not changed is not transformed again.
  void update_force(double t) {
    const Tensor values = at::stack(flow_.force(grid_.points(t), {}));
    if (force_values_.defined() && values.equal(force_values_)) return;
    force_values_ = values;
    force_ = analyse(values.unbind());
    forcing_ = state_of(force_);
  }

  const IncompressibleFlow& flow_;
  FourierGrid grid_;
  std::vector<Wave> waves_;
  double mean_scale_;
  Tensor force_values_;
  VectorSpectrum force_;
  std::vector<double> forcing_;
};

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

}  // namespace

VorticitySolver::VorticitySolver(Problem problem)
    : problem_(std::move(problem)),
      flow_(as_incompressible_flow(problem_)),
      start_(initial_velocity(problem_, flow_)),
      outputs_(fields_and_scores(problem_), problem_.parameters) {
  for (const Derivative& derivative : outputs_.derivatives()) {
    if (derivative.orders[0] > 0) throw NotCovered("[score] needs a time derivative");
  }
}

SampledSolution VorticitySolver::solve_once(int64_t modes, const StepControl& control,
                                            const Progress& progress) const {
  VorticitySystem system(problem_, flow_, modes);
  const std::vector<double> times = grid_times(problem_);
  std::vector<Tensor> values;
  while (values.size() < outputs_.derivatives().size()) {
    values.push_back(at::empty(problem_.grid, at::kDouble));
  }
  int64_t frame = 0;
  const auto observe = [&](std::span<const double> w) {
    const std::vector<Tensor> slices = system.sample(outputs_.derivatives(), times[frame], w);
    for (std::size_t d = 0; d < slices.size(); ++d) values[d][frame].copy_(slices[d]);
    ++frame;
  };
  integrate(system, system.start(start_, times.front()), times, control, observe, progress);
  return solution_from(problem_, outputs_, values);
}

ConvergedSolution VorticitySolver::solve(const FourierSettings& settings,
                                         const Progress& progress) const {
  return refine_modes(std::bind_front(&VorticitySolver::solve_once, this), settings, progress);
}

}  // namespace residua
