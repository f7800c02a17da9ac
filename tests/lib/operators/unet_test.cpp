// tests/cli/test_rollout_studies.py checks whole training runs against PyTorch.
#include "operators/unet.hpp"

#include <algorithm>
#include <cmath>

#include "operators/unet_training.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

constexpr int64_t history = 3;
constexpr UnetSizes small{.dimensions = 1, .inputs = 2 * history, .outputs = 2, .width = 2};
const RolloutStrategy& one_step = rollout_strategies[0];
const RolloutStrategy& autoregressive = rollout_strategies[1];
const RolloutStrategy& pushforward = rollout_strategies[2];

State untrained(const UnetSizes& sizes = small) {
  return initial_unet(sizes, RandomStream(1), at::kDouble);
}

UnetRecipe recipe_of(Value::Table keys) { return UnetRecipe(Settings(std::move(keys))); }

Trajectories noise_trajectories(int64_t count, std::uint64_t seed) {
  return {.count = count, .read = [seed](int64_t index) {
            return RandomStream(seed).child(index).normal({history + 3, 32, 2});
          }};
}

UnetProblem lesson_of(const RolloutStrategy& strategy, Value::Table keys) {
  return {.sizes = small,
          .strategy = strategy,
          .recipe = recipe_of(std::move(keys)),
          .training = noise_trajectories(3, 5),
          .validation = noise_trajectories(2, 6)};
}

std::string refusal_of(const State& tensors) {
  return input_error([&] { Unet(tensors, at::kCPU).sizes(); });
}

TEST(Unet, TakesItsSizesFromItsTensors) {
  RandomStream random(0);
  for (int trial = 0; trial < 6; ++trial) {
    const UnetSizes sizes{.dimensions = 1 + trial % 2,
                          .inputs = 1 + random.below(9),
                          .outputs = 1 + random.below(4),
                          .width = 1 + random.below(3)};
    const State tensors = untrained(sizes);
    const Unet network(tensors, at::kCPU);
    EXPECT_EQ(network.sizes().width, sizes.width);
    EXPECT_EQ(network.state(), tensors);

    std::vector<int64_t> shape = {2, sizes.inputs, 32, 16};
    shape.resize(2 + sizes.dimensions);
    const Tensor output = network.forward(random.normal(shape));
    shape[1] = sizes.outputs;
    EXPECT_EQ(output.sizes().vec(), shape);
  }
}

TEST(Unet, NamesATensorThatIsMissingSurplusOrMisshapen) {
  const State whole = untrained();
  State lacking;
  for (const auto& [name, tensor] : whole.entries()) {
    if (name != "decoder4.dec4norm2.weight") lacking.put(name, tensor);
  }
  EXPECT_THAT(refusal_of(lacking), AllOf(HasSubstr("dec4norm2.weight"), HasSubstr("missing")));
  EXPECT_THAT(refusal_of({}), HasSubstr("encoder1.enc1conv1.weight"));

  State changed = whole;
  changed.put("encoder1.enc1norm1.num_batches_tracked", int64_t{7});
  EXPECT_EQ(refusal_of(changed), "no error");
  changed.put("fc.weight", at::zeros({2}));
  EXPECT_THAT(refusal_of(changed), AllOf(HasSubstr("fc.weight"), HasSubstr("no such")));
  changed.put("upconv4.bias", at::zeros({5}));
  EXPECT_THAT(refusal_of(changed),
              AllOf(HasSubstr("upconv4.bias"), HasSubstr("[5]"), HasSubstr("[16]")));
}

TEST(Unet, RefusesAGridThatItCannotPool) {
  const Unet network(untrained(), at::kCPU);
  EXPECT_THAT(input_error([&] { network.forward(at::zeros({1, 6, 24}, at::kDouble)); }),
              HasSubstr("multiple of 16"));
}

TEST(Unet, RollsOutWithFieldsAsTheFasterChannelIndex) {
  const Unet network(untrained(), at::kCPU);
  const Tensor start = RandomStream(2).normal({2, history, 16, 2});
  const Tensor frames = at::cat({start, network.rollout(start, 4)}, 1);
  for (int64_t k = history; k < frames.size(1); ++k) {
    std::vector<Tensor> channels;
    channels.reserve(small.inputs);
    for (int64_t channel = 0; channel < small.inputs; ++channel) {
      channels.push_back(frames.select(1, k - history + channel / 2).select(-1, channel % 2));
    }
    const Tensor expected = network.forward(at::stack(channels, 1)).transpose(1, 2);
    EXPECT_LT(relative_error(frames.select(1, k), expected), 1e-12);
  }
}

TEST(UnetTraining, AddsNoiseToWhatOneStepSeesButNotToItsTarget) {
  const Tensor frames = RandomStream(3).normal({2, history + 1, 32, 2});
  const Tensor noise = 0.5 * RandomStream(4).normal(frames.sizes());
  Unet network(untrained(), at::kCPU);
  const Tensor predicted =
      network.forward_training(frames_as_channels((frames + noise).slice(1, 0, history)));
  const Tensor expected = (predicted.transpose(1, 2) - frames.select(1, -1)).square().mean();

  const UnetRecipe recipe = recipe_of({{"noise", 0.5}});
  const auto loss = [&](const RolloutStrategy& strategy) {
    return training_loss(network, frames, strategy, recipe, RandomStream(4));
  };
  EXPECT_LT(relative_error(loss(one_step), expected), 1e-12);
  EXPECT_GT(relative_error(loss(autoregressive), expected), 1e-6);
}

TEST(UnetTraining, KeepsTheEpochWithTheLeastValidationLoss) {
  // Noise cannot be learnt, so the validation loss does not keep falling.
  const UnetProblem problem = lesson_of(one_step, {{"epochs", 12}, {"lr", 0.1}});
  const UnetFit fit = fit_unet(problem, RandomStream(0), at::kCPU, ignore_progress);
  const auto least = std::ranges::min_element(fit.validation_losses);
  EXPECT_EQ(fit.best_epoch, least - fit.validation_losses.begin() + 1);
  EXPECT_LT(fit.best_epoch, 12);
  EXPECT_LT(fit.losses.back(), fit.losses.front());
  EXPECT_EQ(
      validation_loss(Unet(fit.tensors, at::kCPU), problem.validation, one_step, problem.recipe),
      *least);
}

TEST(UnetTraining, HasNoBestEpochIfNoLossIsFinite) {
  UnetProblem problem = lesson_of(autoregressive, {{"epochs", 1}});
  problem.validation.read = [](int64_t) { return at::full({history + 1, 32, 2}, NAN); };
  const UnetFit fit = fit_unet(problem, RandomStream(0), at::kCPU, ignore_progress);
  EXPECT_EQ(fit.best_epoch, 0);
  EXPECT_EQ(refusal_of(fit.tensors), "no error");
}

TEST(UnetTraining, ResumesBitForBitAfterAnyBatch) {
  for (const RolloutStrategy& strategy : {one_step, pushforward}) {
    const UnetProblem problem = lesson_of(
        strategy, {{"epochs", 2}, {"batch", 2}, {"halve_every", 1}, {"pushforward_steps", 2}});
    std::vector<State> states;
    const UnetFit whole =
        fit_unet(problem, RandomStream(0), at::kCPU, ignore_progress,
                 {.offer = [&](const auto& state) { states.push_back(state()); }});
    ASSERT_EQ(states.size(), 3);
    for (std::size_t i = 0; i < states.size(); ++i) {
      std::size_t offers = 0;
      const UnetFit resumed = fit_unet(problem, RandomStream(0), at::kCPU, ignore_progress,
                                       {.resumed = states[i], .offer = [&](auto&&) { ++offers; }});
      EXPECT_EQ(offers, states.size() - 1 - i);
      EXPECT_EQ(resumed.tensors, whole.tensors);
      EXPECT_EQ(resumed.losses, whole.losses);
      EXPECT_EQ(resumed.validation_losses, whole.validation_losses);
    }
  }
}

}  // namespace
}  // namespace residua
