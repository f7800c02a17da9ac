#include <numbers>

#include "solvers/discretization/fourier/spectral_system.hpp"
#include "solvers/discretization/transfer.hpp"
#include "solvers/tangent/presets/inputs.hpp"
#include "solvers/tangent/presets/marching_family.hpp"
#include "solvers/tangent/presets/periodic_preset.hpp"
#include "solvers/tangent/presets/presets.hpp"
#include "solvers/tangent/substeps.hpp"

namespace residua {
namespace {

/// The Fourier steps of a problem file, with N compiled and in flux form. The two-thirds rule m
/// masks the quadratic term's argument and result, but neither the forcing nor the state.
class BurgersSystem final : public SpectralSystem {
 public:
  BurgersSystem(const BoxGrid& grid, double viscosity, const Tensor& forcing)
      : SpectralSystem(FourierBasis(grid), 1), u_(grid.size()), product_(grid.size()) {
    if (forcing.defined()) forcing_ = read_back(from_points(forcing));
    set_couplings({{0, 0, viscosity, {0, 2}}});
    dealias();
    mask_ = filter({});
    for (const Complex ik : filter({0, 1})) minus_slope_.push_back(-ik);
  }

  void rest(double /*t*/, ConstValues v, Values out) override {
    // N(v) = -i k m FFT(u^2 / 2) + FFT(f), with u = IFFT(m v)
    collocate(v, 0, mask_, u_);
#pragma omp simd
    for (std::size_t p = 0; p < u_.size(); ++p) product_[p] = u_[p] * u_[p] / 2;
    store(product_, 0, minus_slope_, out);
#pragma omp simd
    for (std::size_t j = 0; j < forcing_.size(); ++j) out[j] += forcing_[j];
  }

  void tangent(ConstValues z, Values out) override {
    // N'(v) z = -i k m FFT(u IFFT(m z))
    collocate(z, 0, mask_, product_);
#pragma omp simd
    for (std::size_t p = 0; p < u_.size(); ++p) product_[p] *= u_[p];
    store(product_, 0, minus_slope_, out);
  }

 private:
  std::vector<double> forcing_;  // Empty for none.
  std::vector<double> u_;
  std::vector<double> product_;
  Spectrum mask_;
  Spectrum minus_slope_;
};

std::vector<Expression> burgers_equation(const Expression& forcing) {
  const Expression u = Expression::of(Derivative{});
  return {u.along(0) + (u * u / 2).divergence(1) -
          Expression::parameter("viscosity") * u.along({0, 2}) - forcing};
}

class Burgers final : public MarchingFamily {
 public:
  Burgers(const Settings& attributes, at::IntArrayRef prediction)
      : MarchingFamily(attributes, prediction, 0),
        periodic_(periodic_preset({.fields = {"u"}, .residuals = burgers_equation}, time(),
                                  models(), grid())) {}

  std::vector<InputLayout> inputs() const override {
    return {initial_layout(),
            {.name = "viscosity"},
            {.name = "forcing", .shape = models().shape(), .optional = true}};
  }

  bool steps_in_batches() const override { return true; }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    for (const CaseInputs& inputs : cases) viscosity_of(inputs);
    return periodic_.proxy_solver(cases, options);
  }

  std::vector<std::string> description() const override {
    return {"viscous Burgers: u_t + (u^2/2)_x = viscosity u_xx + forcing", describe_period(),
            time().description(), "integrating-factor RK4, " + time().stepping()};
  }

 private:
  static double viscosity_of(const CaseInputs& inputs) {
    return positive_input(inputs, "viscosity", "nu of u_t + u u_x = nu u_xx");
  }

  FrameMap map(const CaseInputs& inputs, const BoxGrid& fine, const Tensor& initial,
               int64_t refinement) const override {
    const auto system = std::make_shared<BurgersSystem>(
        fine, viscosity_of(inputs),
        inputs.contains("forcing") ? transfer(inputs.at("forcing"), models(), fine) : Tensor());
    const int64_t top_mode = (fine.size() - 1) / 3;
    const double k_max = 2 * std::numbers::pi * top_mode / fine.lines[0].length();
    const auto top = [](const Tensor& u) { return u.abs().max().item<double>(); };
    return frame_map({.map = std::bind_front(runge_kutta_map, system),
                      .rate = [=](double /*t*/, const Tensor& u) { return top(u) * k_max; },
                      .limit = 2.8,
                      .formula = "h max|u| k_max",
                      .subject = std::format("an initial |u| of {:.3g} on {}", top(initial),
                                             fine.description())},
                     time().refined(refinement), initial);
  }

  PeriodicPhysics periodic_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_burgers(const Settings& attributes,
                                            at::IntArrayRef prediction) {
  return std::make_unique<Burgers>(attributes, prediction);
}

}  // namespace residua
