#include "operators/burgers_cases.hpp"

#include <cmath>
#include <numbers>

namespace residua {
namespace {

struct Interval {
  double low;
  double high;
};

struct Parameters {
  Interval amplitude;
  Interval viscosity;
};

constexpr Parameters trained{.amplitude = {0.3, 0.6}, .viscosity = {0.01, 0.03}};
constexpr Parameters shifted{.amplitude = {0.6, 0.8}, .viscosity = {0.006, 0.01}};
constexpr int64_t trained_modes = 4;
constexpr int64_t shifted_modes = 8;

/// s(K). Shape: [points].
Tensor random_series(RandomStream random, int64_t modes, int64_t points) {
  const Tensor x = at::arange(points, at::kDouble) * (2 * std::numbers::pi / points);
  Tensor field = at::zeros_like(x);
  for (int64_t j = 1; j <= modes; ++j) {
    field += (j * x).sin() * (random.normal() / j);
    field += (j * x).cos() * (random.normal() / j);
  }
  return field / field.square().mean().sqrt();
}

class BurgersCases final : public CaseGenerator {
 public:
  explicit BurgersCases(const Settings& grids)
      : points_(grids.integer("points", 128, {.min = 2 * shifted_modes + 1, .max = 4096})),
        frames_(grids.integer("frames", 17, {.min = 2, .max = 1024})),
        substeps_(grids.integer("substeps", 32, {.min = 1, .max = 65536})),
        task_points_(grids.integer("task_points", 3 * points_,
                                   {.min = static_cast<double>(points_), .max = 65536})) {}

  Value attributes() const override {
    return Value::Table{{"physics", "burgers"},
                        {"length", 1.0},
                        {"duration", 0.5},
                        {"substeps", substeps_},
                        {"task_points", task_points_}};
  }

  std::vector<int64_t> prediction_shape() const override { return {frames_, points_}; }

  Signature signature() const override {
    return {.grid = {points_}, .inputs = 2, .outputs = frames_ - 1};
  }

  CaseInputs draw(RandomStream random, const Stratum& stratum) const override {
    const auto& [b, nu] = stratum.shifts_parameters ? shifted : trained;
    const double amplitude = std::lerp(b.low, b.high, random.uniform());
    const double viscosity = nu.low * std::pow(nu.high / nu.low, random.uniform());
    const int64_t modes = stratum.shifts_frequency ? shifted_modes : trained_modes;
    return {{"initial", amplitude * random_series(random.child("initial"), modes, points_)},
            {"viscosity", at::scalar_tensor(viscosity, at::kDouble)}};
  }

  Tensor encode(const CaseInputs& inputs) const override {
    const Tensor& initial = inputs.at("initial");
    const double typical = std::sqrt(trained.viscosity.low * trained.viscosity.high);
    return at::stack({initial, (inputs.at("viscosity") / typical).log().expand_as(initial)});
  }

  Tensor decode(const Tensor& channels, const Tensor& outputs) const override {
    const Tensor initial = channels.narrow(1, 0, 1);
    return at::cat({initial, initial + outputs}, 1);
  }

 private:
  int64_t points_;
  int64_t frames_;
  int64_t substeps_;
  int64_t task_points_;
};

}  // namespace

std::unique_ptr<CaseGenerator> read_burgers_cases(const Settings& grids) {
  return std::make_unique<BurgersCases>(grids);
}

}  // namespace residua
