#include "operators/reaction_diffusion_cases.hpp"

#include "operators/random_fields.hpp"

namespace residua {
namespace reaction_diffusion_cases {
namespace {

struct Parameters {
  InputRange sigma;
  InputRange amplitude;
  InputRange gamma;
};

constexpr Parameters trained{.sigma = {0.2, 0.5}, .amplitude = {20, 60}, .gamma = {1, 5}};
constexpr Parameters shifted{.sigma = {0.5, 0.7}, .amplitude = {60, 90}, .gamma = {5, 10}};
constexpr InputRange lambda_range{0.5, 2};
constexpr double typical_amplitude = 40;
constexpr int64_t diffusion_modes = 3;
constexpr int64_t trained_modes = 4;
constexpr int64_t shifted_modes = 7;
constexpr int64_t channel_count = 6;

/// Shapes: [to, from], [from, from] -> [to, to].
Tensor along_both_axes(const Tensor& matrix, const Tensor& field) {
  return matrix.mm(field).mm(matrix.t());
}

class ReactionDiffusionCases final : public CaseGenerator {
 public:
  explicit ReactionDiffusionCases(const Settings& grids)
      : points_(grids.integer("points", 32, {.min = shifted_modes + 2, .max = 1024})),
        task_points_(grids.integer("task_points", std::max<int64_t>(130, points_),
                                   {.min = static_cast<double>(points_), .max = 4096})),
        sines_(series_restriction(HalfWave::sine, task_points_, points_)),
        cosines_(series_restriction(HalfWave::cosine, task_points_, points_)) {}

  Value attributes() const override {
    return Value::Table{{"physics", "reaction_diffusion"}, {"task_points", task_points_}};
  }

  std::vector<int64_t> prediction_shape() const override { return {points_, points_}; }

  Signature signature() const override {
    return {.grid = {points_, points_}, .inputs = channel_count, .outputs = 1};
  }

  CaseInputs draw(RandomStream random, const Stratum& stratum) const override {
    const Parameters& ranges = stratum.shifts_parameters ? shifted : trained;
    const double sigma = ranges.sigma.uniform(random);
    const double amplitude = ranges.amplitude.uniform(random);
    const double lambda = lambda_range.uniform(random);
    const double gamma = ranges.gamma.uniform(random);
    const int64_t modes = stratum.shifts_frequency ? shifted_modes : trained_modes;
    const Tensor cosines =
        random_products(random.child("diffusion"), HalfWave::cosine, diffusion_modes, task_points_);
    const Tensor sines =
        random_products(random.child("forcing"), HalfWave::sine, modes, task_points_);
    return {{"diffusion", (sigma * cosines).exp()},
            {"forcing", amplitude * sines},
            {"lambda", at::scalar_tensor(lambda, at::kDouble)},
            {"gamma", at::scalar_tensor(gamma, at::kDouble)}};
  }

  Tensor encode(const CaseInputs& inputs) const override {
    const Tensor nodes = at::linspace(0, 1, points_, at::kDouble);
    return at::stack(at::broadcast_tensors(
        {along_both_axes(cosines_, inputs.at("diffusion").log()) / trained.sigma.high,
         along_both_axes(sines_, inputs.at("forcing")) / typical_amplitude,
         lambda_range.centred(inputs.at("lambda")), trained.gamma.centred(inputs.at("gamma")),
         nodes.unsqueeze(1), nodes}));
  }

  Tensor decode(const Tensor& channels, const Tensor& outputs) const override {
    const Tensor x = channels.select(1, channel_count - 2);
    const Tensor y = channels.select(1, channel_count - 1);
    return outputs.squeeze(1) * (16 * x * (1 - x) * y * (1 - y));
  }

 private:
  int64_t points_;
  int64_t task_points_;
  Tensor sines_;  // From the task grid to the models'.
  Tensor cosines_;
};

}  // namespace
}  // namespace reaction_diffusion_cases

std::unique_ptr<CaseGenerator> read_reaction_diffusion_cases(const Settings& grids) {
  return std::make_unique<reaction_diffusion_cases::ReactionDiffusionCases>(grids);
}

}  // namespace residua
