#include <algorithm>
#include <cmath>
#include <numbers>

#include "solvers/discretization/fourier/basis.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/marching_family.hpp"
#include "solvers/tangent/presets/periodic_preset.hpp"
#include "solvers/tangent/presets/presets.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

/// The state is (u, v) at the points, and N = (v, c^2 u_xx - mu sin(u)). The spectral second
/// derivative keeps the Nyquist mode, and there is no mask.
class SineGordonSystem final : public SemilinearSystem {
 public:
  SineGordonSystem(const BoxGrid& grid, double speed, double mu)
      : SemilinearSystem(2 * grid.size(), grid.weights(2)), basis_(grid), mu_(mu), u_(grid.size()) {
    for (const Complex kk : basis_.symbol({0, 2})) symbol_.push_back(speed * speed * kk.real());
  }

  Tensor from_points(const Tensor& values) override {
    return DiscreteSystem::from_points(values.t());
  }
  Tensor to_points(const Tensor& w) override { return w.view({2, -1}).t().contiguous(); }

  void rest(double /*t*/, ConstValues w, Values out) override {
    std::ranges::copy(w.first(u_.size()), u_.begin());
    const Values g = wave_terms(w, out);
    for (std::size_t p = 0; p < g.size(); ++p) g[p] -= mu_ * std::sin(u_[p]);
  }

  void tangent(ConstValues z, Values out) override {
    const Values g = wave_terms(z, out);
    for (std::size_t p = 0; p < g.size(); ++p) g[p] -= mu_ * std::cos(u_[p]) * z[p];
  }

 private:
  /// out = (v, c^2 u_xx). Returns its second half.
  Values wave_terms(ConstValues w, Values out) {
    std::ranges::copy(w.last(u_.size()), out.begin());
    const std::span<Complex> spectrum = basis_.analyse(w.first(u_.size()));
    for (std::size_t j = 0; j < spectrum.size(); ++j) spectrum[j] *= symbol_[j];
    basis_.synthesise(out.last(u_.size()));
    return out.last(u_.size());
  }

  FourierBasis basis_;
  double mu_;
  std::vector<double> symbol_;
  std::vector<double> u_;
};

std::vector<Expression> sine_gordon_equations(const Expression& /*forcing*/) {
  const Expression u = Expression::of(Derivative{});
  const Expression v = Expression::of({1});
  const Expression c = Expression::parameter("wave_speed");
  const auto sine = std::ranges::find(named_functions(), "sin", &NamedFunction::name)->apply;
  return {u.along(0) - v,
          v.along(0) - c * c * u.along({0, 2}) + Expression::parameter("mu") * sine({u})};
}

class SineGordon final : public MarchingFamily {
 public:
  SineGordon(const Settings& attributes, at::IntArrayRef prediction)
      : MarchingFamily(attributes, prediction, 2),
        periodic_(
            periodic_preset({.fields = {"u", "v"}, .stored = 2, .residuals = sine_gordon_equations},
                            time(), models(), grid())) {}

  std::vector<InputLayout> inputs() const override {
    return {initial_layout(), {.name = "wave_speed"}, {.name = "mu"}};
  }

  bool steps_in_batches() const override { return true; }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    for (const CaseInputs& inputs : cases) speed_of(inputs);
    return periodic_.proxy_solver(cases, options);
  }

  std::vector<std::string> description() const override {
    return {"Sine-Gordon, fields (u, v): u_t = v, v_t = wave_speed^2 u_xx - mu sin(u)",
            describe_period(), time().description(), "velocity Verlet, " + time().stepping()};
  }

 private:
  static double speed_of(const CaseInputs& inputs) {
    return non_negative_input(inputs, "wave_speed", "c of u_tt = c^2 u_xx - mu sin(u)");
  }

  FrameMap map(const CaseInputs& inputs, const BoxGrid& fine, const Tensor& initial,
               int64_t refinement) const override {
    const double c = speed_of(inputs);
    const auto mu = inputs.at("mu").item<double>();
    const int64_t top_mode = fine.size() / 2;
    const double k_max = 2 * std::numbers::pi * top_mode / fine.lines[0].length();
    const double frequency = std::sqrt(std::pow(c * k_max, 2) + std::abs(mu));
    return frame_map(
        {.map = std::bind_front(verlet_map, std::make_shared<SineGordonSystem>(fine, c, mu)),
         .rate = [=](double /*t*/, const Tensor& /*frame*/) { return frequency; },
         .limit = 2,
         .formula = "h sqrt(c^2 k_max^2 + |mu|)",
         .subject = std::format("a wave speed of {:.3g} and mu = {:.3g} on {}", c, mu,
                                fine.description())},
        time().refined(refinement), initial);
  }

  PeriodicPhysics periodic_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_sine_gordon(const Settings& attributes,
                                                at::IntArrayRef prediction) {
  require_fields(attributes, prediction, {"u", "v"}, ", where v is u_t");
  return std::make_unique<SineGordon>(attributes, prediction);
}

}  // namespace residua
