#include "operators/burgers_cases.hpp"

#include <cmath>

#include "operators/random_fields.hpp"
#include "operators/trajectory_grids.hpp"

namespace residua {
namespace burgers_cases {
namespace {

struct Parameters {
  InputRange amplitude;
  InputRange viscosity;
};

constexpr Parameters trained{.amplitude = {0.3, 0.6}, .viscosity = {0.01, 0.03}};
constexpr Parameters shifted{.amplitude = {0.6, 0.8}, .viscosity = {0.006, 0.01}};
constexpr int64_t trained_modes = 4;
constexpr int64_t shifted_modes = 8;

class BurgersCases final : public CaseGenerator {
 public:
  explicit BurgersCases(const Settings& table)
      : grids_(table, {.points = 128,
                       .frames = 17,
                       .substeps = 32,
                       .task_factor = 3,
                       .top_mode = shifted_modes}) {}

  Value attributes() const override {
    return grids_.attributes("burgers", /*length=*/1, /*duration=*/0.5);
  }

  std::vector<int64_t> prediction_shape() const override { return {grids_.frames, grids_.points}; }

  Signature signature() const override {
    return {.grid = {grids_.points}, .inputs = 2, .outputs = grids_.frames - 1};
  }

  CaseInputs draw(RandomStream random, const Stratum& stratum) const override {
    const auto& [b, nu] = stratum.shifts_parameters ? shifted : trained;
    const double amplitude = b.uniform(random);
    const double viscosity = nu.log_uniform(random);
    const int64_t modes = stratum.shifts_frequency ? shifted_modes : trained_modes;
    return {{"initial", amplitude * random_series(random.child("initial"), modes, grids_.points)},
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
  TrajectoryGrids grids_;
};

}  // namespace
}  // namespace burgers_cases

std::unique_ptr<CaseGenerator> read_burgers_cases(const Settings& grids) {
  return std::make_unique<burgers_cases::BurgersCases>(grids);
}

}  // namespace residua
