// Operators train and predict on their device, and wait for it between epochs only.

#include "operators/fitting.hpp"
#include "operators/unet_training.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/simulated_device.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

using Training = std::function<Tensor(at::Device, int64_t batch)>;

FitRecipe fit_recipe(int64_t batch) {
  return FitRecipe(
      Settings(Value::Table{{"epochs", 1}, {"batch", batch}, {"precision", "float64"}}));
}

/// An FNO's or CNO's predictions after an epoch on four cases.
Training operator_training(const char* kind, const char* physics) {
  return [=](at::Device device, int64_t batch) {
    const auto generator = read_generator(
        Settings(Value::Table{{"physics", physics}, {physics, Value::Table{{"points", 32}}}}));
    const auto network =
        read_operator(Settings(Value::Table{{"kind", kind}, {"width", 4}}), generator->signature());
    const Surrogate surrogate{.network = *network, .generator = *generator};
    std::vector<Tensor> encoded(4);
    for (int64_t i = 0; i < 4; ++i) {
      encoded[i] = generator->encode(CaseSequence{.split = "training"}.draw(*generator, i));
    }
    const Tensor x = at::stack(encoded);
    const Tensor y =
        generator->decode(x, network->forward(network->initial_weights(RandomStream(1)), x));
    const Fit fit = fit_operator(surrogate, {.channels = x, .targets = y}, fit_recipe(batch),
                                 RandomStream(0), device, ignore_progress);
    return surrogate.predict(fit.checkpoints.back(), x, device);
  };
}

/// A U-Net's or an FNO's losses in an epoch on four trajectories.
Tensor stepper_training(at::Device device, int64_t batch,
                        std::shared_ptr<const OperatorNetwork> fno) {
  const Trajectories noise{
      .count = 4, .read = [](int64_t index) { return RandomStream(index).normal({4, 32, 1}); }};
  const Settings recipe(Value::Table{{"epochs", 1}, {"batch", batch}, {"precision", "float64"}});
  const UnetFit fit = fit_unet({.sizes = {.dimensions = 1, .inputs = 2, .outputs = 1, .width = 2},
                                .strategy = rollout_strategies[0],
                                .recipe = UnetRecipe(recipe),
                                .training = noise,
                                .validation = noise,
                                .substitute = std::move(fno)},
                               RandomStream(0), device, ignore_progress);
  return at::tensor({fit.losses.back(), fit.validation_losses.back()}, at::kDouble);
}

std::vector<Training> trainings() {
  const std::shared_ptr fno = read_operator(Settings(Value::Table{{"width", 4}}),
                                            {.grid = {32}, .inputs = 2, .outputs = 1});
  return {operator_training("fno", "burgers"),
          operator_training("cno", "sine_gordon"),
          operator_training("fno", "reaction_diffusion"),
          operator_training("cno", "reaction_diffusion"),
          [](at::Device device, int64_t batch) { return stepper_training(device, batch, nullptr); },
          [fno](at::Device device, int64_t batch) { return stepper_training(device, batch, fno); }};
}

TEST(OperatorsOnADevice, MatchTheCpuAndWaitNoMoreForMoreBatches) {
  const SimulatedDevice simulated;
  for (const Training& train : trainings()) {
    train(simulated.device(), 4);
    const std::vector<std::string> with_one_batch = simulated.take_waits();
    EXPECT_LT(relative_error(train(simulated.device(), 2), train(at::kCPU, 2)), 1e-8);
    EXPECT_EQ(simulated.take_waits(), with_one_batch);
  }
}

TEST_F(OnGpu, OperatorsMatchTheCpu) {
  for (const Training& train : trainings()) {
    EXPECT_LT(relative_error(train(gpu, 2), train(at::kCPU, 2)), 1e-6);
  }
}

}  // namespace
}  // namespace residua
