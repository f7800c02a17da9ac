#include <cmath>

#include "operators/adamw.hpp"
#include "operators/fitting.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr int64_t points = 24;
constexpr int64_t modes = 6;

class Operators : public testing::Test {
 public:
  /// Cases whose frame k is the initial state moved by k points.
  Examples examples(std::string_view split, int64_t count) const {
    std::vector<Tensor> encoded;
    encoded.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
      encoded.push_back(generator->encode(CaseSequence{.split = split}.draw(*generator, i)));
    }
    const Tensor channels = at::stack(encoded);
    const Tensor u = channels.select(1, 0);
    return {.channels = channels, .targets = at::stack({u, u.roll(1, 1), u.roll(2, 1)}, 1)};
  }

  Fit fit(const Examples& training, const Value::Table& recipe, uint64_t seed = 0) const {
    return fit_operator(surrogate, training, FitRecipe(Settings(recipe)), RandomStream(seed),
                        at::kCPU, ignore_progress);
  }

  std::unique_ptr<CaseGenerator> generator = read_generator(
      Settings(Value::Table{{"burgers", Value::Table{{"points", points}, {"frames", 3}}}}));
  std::unique_ptr<OperatorNetwork> network = read_operator(
      Settings(Value::Table{{"width", 8}, {"depth", 2}, {"modes", modes}, {"head_width", 12}}),
      generator->signature());
  Surrogate surrogate{.network = *network, .generator = *generator};
};

TEST_F(Operators, TheFnoMatchesItsDefinitionByFft) {
  const OperatorWeights weights = network->initial_weights(RandomStream(1));
  const auto linear = [&](const std::string& name, const Tensor& h) {
    return h.matmul(weights.at(name + "/weight")) + weights.at(name + "/bias");
  };
  const Tensor channels = RandomStream(2).normal({5, 2, points});
  Tensor h = linear("lift", channels.transpose(1, 2));
  for (const std::string name : {"layer_0", "layer_1"}) {
    const Tensor mixing = at::complex(weights.at(name + "/real"), weights.at(name + "/imag"));
    const Tensor low = at::fft_rfft(h, points, 1).slice(1, 0, modes);
    h = at::gelu(linear(name, h) +
                 at::fft_irfft(at::einsum("bji,jio->bjo", {low, mixing}), points, 1));
  }
  const Tensor expected = linear("output", at::gelu(linear("head", h))).transpose(1, 2);
  EXPECT_LT(relative_error(network->forward(weights, channels), expected), 1e-12);
}

TEST_F(Operators, TrainingFollowsAdamWAndItsSchedule) {
  const Examples training = examples("training", 6);
  const Fit found = fit(training, {{"epochs", 3},
                                   {"lr", 0.01},
                                   {"halve_every", 2},
                                   {"weight_decay", 0.5},
                                   {"precision", "float64"}});
  OperatorWeights weights = network->initial_weights(RandomStream(0).child("weights"));
  OperatorWeights means;
  OperatorWeights squares;
  for (const auto& [name, w] : weights) means[name] = squares[name] = at::zeros_like(w);
  for (int t = 1; const double rate : {0.01, 0.01, 0.005}) {
    for (auto& [name, w] : weights) w = w.detach().requires_grad_();
    const Tensor outputs = network->forward(weights, training.channels);
    (generator->decode(training.channels, outputs) - training.targets).square().mean().backward();
    for (auto& [name, w] : weights) {
      const Tensor m = means[name] = 0.9 * means[name] + 0.1 * w.grad();
      const Tensor v = squares[name] = 0.999 * squares[name] + 0.001 * w.grad().square();
      const Tensor step =
          m / (1 - std::pow(0.9, t)) / ((v / (1 - std::pow(0.999, t))).sqrt() + 1e-8);
      w = w.detach() * (1 - rate * 0.5) - rate * step;
    }
    ++t;
  }
  for (const auto& [name, w] : weights) {
    EXPECT_LT(relative_error(found.checkpoints.back().at(name), w), 1e-8) << name;
  }
}

TEST_F(Operators, ARunLearnsAndKeepsFrameZeroExact) {
  const Fit run =
      fit(examples("training", 60), {{"epochs", Value::Array{1, 20}}, {"batch", 8}, {"lr", 0.01}});
  const Examples unseen = examples("validation", 70);
  const Tensor early = surrogate.predict(run.checkpoints.at(0), unseen.channels, at::kCPU);
  const Tensor late = surrogate.predict(run.checkpoints.at(1), unseen.channels, at::kCPU);
  EXPECT_LT(at::mse_loss(late, unseen.targets).item<double>(),
            0.05 * at::mse_loss(early, unseen.targets).item<double>());
  EXPECT_TRUE(late.select(1, 0).equal(unseen.targets.select(1, 0)));
}

TEST_F(Operators, ARunDependsOnItsStreamAlone) {
  const Examples training = examples("training", 20);
  const State first = fit(training, {{"epochs", 2}, {"batch", 8}}).checkpoints.front();
  at::manual_seed(7);
  const Fit longer = fit(training, {{"epochs", Value::Array{2, 3}}, {"batch", 8}});
  EXPECT_TRUE(longer.checkpoints.front() == first);
  EXPECT_FALSE(longer.checkpoints.back() == first);
  EXPECT_FALSE(fit(training, {{"epochs", 2}, {"batch", 8}}, 1).checkpoints.front() == first);
}

TEST_F(Operators, ARunCarriesOnFromAnyEpochBitForBit) {
  const Examples training = examples("training", 20);
  const FitRecipe recipe(
      Settings(Value::Table{{"epochs", Value::Array{2, 4}}, {"batch", 8}, {"halve_every", 2}}));
  const auto cno =
      read_operator(Settings(Value::Table{{"kind", "cno"}, {"widths", Value::Array{4, 4}}}),
                    generator->signature());
  for (const OperatorNetwork* architecture : {network.get(), cno.get()}) {
    std::vector<State> offered;
    const auto run = [&](const std::optional<State>& resumed) {
      offered.clear();
      return fit_operator(
          {.network = *architecture, .generator = *generator}, training, recipe, RandomStream(0),
          at::kCPU, ignore_progress,
          {.resumed = resumed, .offer = [&](const auto& state) { offered.push_back(state()); }});
    };
    const Fit whole = run(std::nullopt);
    const std::vector<State> states = offered;
    ASSERT_EQ(states.size(), 3U);
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Fit resumed = run(states[i]);
      EXPECT_EQ(offered.size(), 2 - i) << "epochs were repeated";
      EXPECT_EQ(resumed.losses, whole.losses);
      EXPECT_TRUE(resumed.checkpoints == whole.checkpoints);
    }
  }
}

TEST(AdamW, CoupledDecayIsTheGradientOfAPenalty) {
  const auto descend = [](double decay, double penalty) {
    const OperatorWeights weights{{"w", RandomStream(0).normal({7}).requires_grad_()}};
    AdamW optimizer(weights, decay, WeightDecay::coupled);
    const Tensor& w = weights.at("w");
    for (int step = 0; step < 5; ++step) {
      (w.sin() + penalty / 2 * w.square()).sum().backward();
      optimizer.step(0.1);
    }
    return w.detach();
  };
  EXPECT_LT(relative_error(descend(0.7, 0), descend(0, 0.7)), 1e-12);
}

TEST_F(Operators, EachStratumHasItsModesAndRanges) {
  using testing::Ge;
  using testing::Le;
  for (const Stratum& stratum : strata) {
    const int64_t top = stratum.shifts_frequency ? 8 : 4;
    const bool shifted = stratum.shifts_parameters;
    for (int64_t i = 0; i < 50; ++i) {
      const CaseInputs drawn = CaseSequence{.split = "a", .stratum = stratum}.draw(*generator, i);
      const Tensor spectrum = at::fft_rfft(drawn.at("initial")).abs();
      EXPECT_TRUE((spectrum > 1e-10).nonzero().flatten().equal(at::arange(1, top + 1)));
      EXPECT_THAT(drawn.at("initial").square().mean().sqrt().item<double>(),
                  AllOf(Ge(shifted ? 0.6 : 0.3), Le(shifted ? 0.8 : 0.6)));
      EXPECT_THAT(drawn.at("viscosity").item<double>(),
                  AllOf(Ge(shifted ? 0.006 : 0.01), Le(shifted ? 0.01 : 0.03)));
    }
  }
}

TEST_F(Operators, SplitsShareNoCase) {
  const Tensor training = examples("training", 30).channels.flatten(1);
  EXPECT_TRUE(training.equal(examples("training", 30).channels.flatten(1)));
  EXPECT_GT(
      at::cdist(training, examples("validation", 30).channels.flatten(1)).min().item<double>(),
      0.01);
}

}  // namespace
}  // namespace residua
