// Times the training of each network, at its usual size, on each equation's usual grid.
#include <algorithm>
#include <ctime>
#include <format>
#include <iostream>

#include "core/device.hpp"
#include "operators/fitting.hpp"

namespace residua {
namespace {

constexpr int64_t example_count = 128;
constexpr int64_t epochs = 6;

/// The targets do not affect the time, so no equation is solved.
Examples examples_of(const CaseGenerator& generator) {
  std::vector<Tensor> encoded;
  encoded.reserve(example_count);
  for (int64_t i = 0; i < example_count; ++i) {
    encoded.push_back(generator.encode(CaseSequence{.split = "training"}.draw(generator, i)));
  }
  std::vector<int64_t> shape = generator.prediction_shape();
  shape.insert(shape.begin(), example_count);
  return {.channels = at::stack(encoded), .targets = RandomStream(0).normal(shape)};
}

/// In the median epoch, leaving out the first.
double seconds_per_example(const Surrogate& surrogate) {
  std::vector<double> seconds;
  std::clock_t last = 0;
  const auto lap = [&](double /*share*/, std::string_view /*remark*/) {
    const std::clock_t now = std::clock();
    if (last != 0) seconds.push_back(static_cast<double>(now - last) / CLOCKS_PER_SEC);
    last = now;
  };
  fit_operator(surrogate, examples_of(surrogate.generator),
               FitRecipe(Settings(Value::Table{{"epochs", epochs}})), RandomStream(0), at::kCPU,
               lap);
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2] / example_count;
}

void time_networks() {
  prepare_process(1);
  std::cout << "Training: median CPU ms per example and epoch on one thread, float32\n\n"
            << std::format("{:<20}{:<9}{:>9}{:>11}\n", "physics", "network", "measured",
                           "scheduled");
  for (const char* physics : {"burgers", "sine_gordon", "reaction_diffusion"}) {
    const auto generator = read_generator(Settings(Value::Table{{"physics", physics}}));
    for (const char* kind : {"fno", "cno"}) {
      const auto network =
          read_operator(Settings(Value::Table{{"kind", kind}}), generator->signature());
      std::cout << std::format(
          "{:<20}{:<9}{:>9.2f}{:>11.2f}\n", physics, kind,
          1e3 * seconds_per_example({.network = *network, .generator = *generator}),
          1e3 * network->seconds_per_example());
    }
  }
}

}  // namespace
}  // namespace residua

int main() {
  try {
    residua::time_networks();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
