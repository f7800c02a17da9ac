#include <cmath>

#include "operators/generator.hpp"
#include "operators/random_fields.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr std::array equations = {"burgers", "reaction_diffusion", "sine_gordon"};

std::unique_ptr<CaseGenerator> generator_of(const std::string& physics,
                                            const Value::Table& grids = {}) {
  return read_generator(Settings(Value::Table{{"physics", physics}, {physics, grids}}));
}

/// One stratum's cases, with each input stacked along a first axis.
CaseInputs many_cases(const CaseGenerator& generator, const Stratum& stratum) {
  std::map<std::string, std::vector<Tensor>> columns;
  for (int64_t i = 0; i < 100; ++i) {
    const CaseSequence cases{.split = "evaluation", .stratum = stratum};
    for (const auto& [name, value] : cases.draw(generator, i)) columns[name].push_back(value);
  }
  CaseInputs stacked;
  for (const auto& [name, column] : columns) stacked[name] = at::stack(column);
  return stacked;
}

/// The values stay in the range, and come within a tenth of it of either end.
void expect_range(const Tensor& values, double low, double high) {
  const double margin = (high - low) / 20;
  EXPECT_NEAR(values.min().item<double>(), low + margin, margin);
  EXPECT_NEAR(values.max().item<double>(), high - margin, margin);
}

/// Over the unit square, by the trapezoid rule. Shapes: [case, n, n] -> [case].
Tensor rms(const Tensor& fields) {
  const double spacing = 1.0 / static_cast<double>(fields.size(1) - 1);
  return at::trapezoid(at::trapezoid(fields.square(), spacing), spacing).sqrt();
}

/// The sizes of the coefficients of fields that are even (sign 1) or odd (sign -1) about each wall.
/// Shapes: [case, n, n] -> [case, n, n].
Tensor half_wave_spectrum(Tensor fields, double sign) {
  const int64_t n = fields.size(1);
  for (const int64_t axis : {1, 2}) {
    fields = at::cat({fields, sign * fields.slice(axis, 1, n - 1).flip(axis)}, axis);
  }
  return at::fft_rfft2(fields).abs().slice(1, 0, n);
}

void expect_modes_up_to(const Tensor& spectrum, int64_t top) {
  const Tensor expected = at::zeros_like(spectrum, at::kBool);
  expected.slice(1, 1, top + 1).slice(2, 1, top + 1).fill_(true);
  EXPECT_TRUE((spectrum > 1e-9).equal(expected));
}

TEST(Generators, ReactionDiffusionHasItsModesAndRanges) {
  const auto generator = generator_of("reaction_diffusion", {{"points", 9}, {"task_points", 13}});
  for (const Stratum& stratum : strata) {
    const CaseInputs cases = many_cases(*generator, stratum);
    const bool shifted = stratum.shifts_parameters;
    const Tensor exponent = cases.at("diffusion").log();
    expect_modes_up_to(half_wave_spectrum(exponent, 1), 3);
    expect_modes_up_to(half_wave_spectrum(cases.at("forcing"), -1),
                       stratum.shifts_frequency ? 7 : 4);
    expect_range(rms(exponent), shifted ? 0.5 : 0.2, shifted ? 0.7 : 0.5);
    expect_range(rms(cases.at("forcing")), shifted ? 60 : 20, shifted ? 90 : 60);
    expect_range(cases.at("lambda"), 0.5, 2);
    expect_range(cases.at("gamma"), shifted ? 5 : 1, shifted ? 10 : 5);
  }
}

TEST(Generators, SineGordonHasItsModesAndRanges) {
  const auto generator = generator_of("sine_gordon");
  for (const Stratum& stratum : strata) {
    const CaseInputs cases = many_cases(*generator, stratum);
    const bool shifted = stratum.shifts_parameters;
    const Tensor& initial = cases.at("initial");
    const Tensor modes = (at::fft_rfft(initial, 48, 1).abs() > 1e-9).any({0, 2}).nonzero();
    EXPECT_TRUE(modes.flatten().equal(at::arange(1, stratum.shifts_frequency ? 8 : 5)));
    const Tensor sizes = initial.square().mean(1).sqrt();
    expect_range(sizes.select(1, 0), shifted ? 1.5 : 0.5, shifted ? 2 : 1.5);
    EXPECT_LT((sizes.select(1, 1) - 0.5).abs().max().item<double>(), 1e-14);
    // Equal shapes of u and v would make this 1.
    EXPECT_LT((initial.prod(2).mean(1) / sizes.prod(1)).mean().abs().item<double>(), 0.2);
    expect_range(cases.at("wave_speed"), 0.8, 1.2);
    expect_range(cases.at("mu"), shifted ? 1.5 : 0.5, shifted ? 2.5 : 1.5);
  }
}

TEST(Generators, ProductsHaveUnitRmsAndTheirDamping) {
  std::vector<Tensor> drawn;
  drawn.reserve(1000);
  for (int64_t i = 0; i < 1000; ++i) {
    drawn.push_back(random_products(RandomStream(i), HalfWave::sine, 7, 9));
  }
  const Tensor fields = at::stack(drawn);
  EXPECT_LT((rms(fields) - 1).abs().max().item<double>(), 1e-14);
  // The scaling is common to a field's coefficients, so it cancels in the logarithm of a ratio.
  const Tensor logs = half_wave_spectrum(fields, -1).log().mean(0);
  EXPECT_NEAR((logs[1][1] - logs[7][4]).item<double>(), std::log(65.0 / 2) / 2, 0.15);
}

TEST(Generators, ACaseIsTheSameOnEveryTaskGrid) {
  const CaseSequence cases{.split = "evaluation", .stratum = strata.back()};
  for (const std::string physics : equations) {
    const auto coarse = generator_of(physics, {{"points", 24}, {"task_points", 40}});
    const auto fine = generator_of(physics, {{"points", 24}, {"task_points", 79}});
    const CaseInputs few = cases.draw(*coarse, 3);
    const CaseInputs many = cases.draw(*fine, 3);
    for (auto [name, value] : many) {
      if (value.sizes() == at::IntArrayRef{79, 79})
        value = value.slice(0, 0, 79, 2).slice(1, 0, 79, 2);
      EXPECT_LT(relative_error(value, few.at(name)), 1e-13) << physics << " " << name;
    }
    EXPECT_LT(relative_error(fine->encode(many), coarse->encode(few)), 1e-13) << physics;
  }
}

TEST(Generators, ReactionDiffusionIsEncodedByItsValuesAtTheModelsNodes) {
  const CaseSequence cases{.split = "evaluation", .stratum = strata.back()};
  const auto generator = generator_of("reaction_diffusion");
  const Tensor channels = generator->encode(cases.draw(*generator, 0));
  const CaseInputs at_nodes =
      cases.draw(*generator_of("reaction_diffusion", {{"task_points", 32}}), 0);
  EXPECT_LT(relative_error((0.5 * channels[0]).exp(), at_nodes.at("diffusion")), 1e-13);
  EXPECT_LT(relative_error(40 * channels[1], at_nodes.at("forcing")), 1e-13);
}

TEST(Generators, SeedsSplitsAndStrataShareNoCase) {
  for (const std::string physics : equations) {
    const auto generator = generator_of(physics, {{"points", 20}, {"task_points", 20}});
    std::vector<Tensor> shapes;
    for (const CaseSequence& cases : {CaseSequence{.split = "training"},
                                      {.split = "validation"},
                                      {.seed = 1, .split = "training"},
                                      {.split = "training", .stratum = strata[2]}}) {
      for (int64_t i = 0; i < 10; ++i) {
        const Tensor field = generator->encode(cases.draw(*generator, i))[0].flatten();
        shapes.push_back(field / field.norm());
      }
    }
    EXPECT_GT(at::pdist(at::stack(shapes)).min().item<double>(), 0.01) << physics;
  }
}

TEST(Generators, SineGordonStartsFromItsInitialState) {
  const auto generator = generator_of("sine_gordon", {{"frames", 3}});
  const CaseInputs inputs = CaseSequence{.split = "training"}.draw(*generator, 0);
  const Tensor outputs = RandomStream(0).normal({4, 48});
  const Tensor frames =
      generator->decode(generator->encode(inputs).unsqueeze(0), outputs.unsqueeze(0))[0];
  EXPECT_EQ(frames.sizes().vec(), generator->prediction_shape());
  EXPECT_TRUE(frames[0].equal(inputs.at("initial")));
  EXPECT_TRUE(frames[2].equal(inputs.at("initial") + outputs.slice(0, 2).t()));
}

TEST(Generators, ReactionDiffusionVanishesOnTheBoundary) {
  const auto generator = generator_of("reaction_diffusion", {{"points", 11}});
  const Tensor channels = generator->encode(CaseSequence{.split = "training"}.draw(*generator, 0));
  const Tensor u =
      generator->decode(channels.unsqueeze(0), at::ones({1, 1, 11, 11}, at::kDouble))[0];
  EXPECT_EQ(u.sizes().vec(), generator->prediction_shape());
  EXPECT_TRUE((u != 0).equal(at::pad(at::ones({9, 9}), {1, 1, 1, 1}) != 0));
  EXPECT_NEAR(u[5][2].item<double>(), 4 * 0.2 * 0.8, 1e-14);
}

}  // namespace
}  // namespace residua
