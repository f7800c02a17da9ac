#include "operators/sine_gordon_cases.hpp"

#include <numbers>

#include "operators/random_fields.hpp"
#include "operators/trajectory_grids.hpp"

namespace residua {
namespace sine_gordon_cases {
namespace {

struct Parameters {
  InputRange amplitude;
  InputRange mu;
};

constexpr Parameters trained{.amplitude = {0.5, 1.5}, .mu = {0.5, 1.5}};
constexpr Parameters shifted{.amplitude = {1.5, 2}, .mu = {1.5, 2.5}};
constexpr InputRange wave_speed{0.8, 1.2};
constexpr int64_t trained_modes = 4;
constexpr int64_t shifted_modes = 7;
constexpr int64_t fields = 2;

class SineGordonCases final : public CaseGenerator {
 public:
  explicit SineGordonCases(const Settings& table)
      : grids_(table, {.points = 48,
                       .frames = 21,
                       .substeps = 10,
                       .task_factor = 2,
                       .top_mode = shifted_modes}) {}

  Value attributes() const override {
    return grids_.attributes("sine_gordon", /*length=*/2 * std::numbers::pi, /*duration=*/2);
  }

  std::vector<int64_t> prediction_shape() const override {
    return {grids_.frames, grids_.points, fields};
  }

  Signature signature() const override {
    return {.grid = {grids_.points}, .inputs = fields + 2, .outputs = fields * (grids_.frames - 1)};
  }

  CaseInputs draw(RandomStream random, const Stratum& stratum) const override {
    const Parameters& ranges = stratum.shifts_parameters ? shifted : trained;
    const double amplitude = ranges.amplitude.uniform(random);
    const double c = wave_speed.uniform(random);
    const double mu = ranges.mu.uniform(random);
    const int64_t modes = stratum.shifts_frequency ? shifted_modes : trained_modes;
    const Tensor u = amplitude * random_series(random.child("u"), modes, grids_.points);
    const Tensor v = 0.5 * random_series(random.child("v"), modes, grids_.points);
    return {{"initial", at::stack({u, v}, 1)},
            {"wave_speed", at::scalar_tensor(c, at::kDouble)},
            {"mu", at::scalar_tensor(mu, at::kDouble)}};
  }

  Tensor encode(const CaseInputs& inputs) const override {
    const Tensor& initial = inputs.at("initial");
    return at::stack(at::broadcast_tensors({initial.select(1, 0), initial.select(1, 1),
                                            wave_speed.centred(inputs.at("wave_speed")),
                                            trained.mu.centred(inputs.at("mu"))}));
  }

  Tensor decode(const Tensor& channels, const Tensor& outputs) const override {
    const Tensor initial = channels.narrow(1, 0, fields).unsqueeze(1);  // [batch, 1, field, x]
    const Tensor later = initial + outputs.unflatten(1, {-1, fields});
    return at::cat({initial, later}, 1).transpose(2, 3).contiguous();
  }

 private:
  TrajectoryGrids grids_;
};

}  // namespace
}  // namespace sine_gordon_cases

std::unique_ptr<CaseGenerator> read_sine_gordon_cases(const Settings& grids) {
  return std::make_unique<sine_gordon_cases::SineGordonCases>(grids);
}

}  // namespace residua
