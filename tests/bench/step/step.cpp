// bench_step THREADS STEPS [KEY=VALUE...]: times whole training steps on Allen-Cahn at paper scale,
// and prints the resolved settings and each step's milliseconds as JSON. compare_step.py calls it.

#include <iostream>

#include "core/device.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/training_job.hpp"
#include "pinn/trainer.hpp"

namespace residua {
namespace {

Value time_steps(const std::vector<std::string>& words) {
  prepare_process(std::stoi(words.at(0)));
  Value settings = read_settings_file(find_problem("allen-cahn"), "paper");
  for (std::size_t i = 2; i < words.size(); ++i) settings.merge(parse_assignment(words[i]));
  const TrainingJob job(settings);
  Trainer trainer(job.problem(), job.recipe(), at::kCPU);

  // The baseline starts from the same parameters, and must find the same losses on the same points.
  PinnObjective objective(job.problem(), job.recipe().network, job.recipe().batch,
                          trainer.parameters().options());
  objective.draw(RandomStream(0));
  const Evaluation start = objective.evaluate(trainer.parameters(), trainer.weights(), {});
  const auto listed = [](const Tensor& tensor) { return Value::array_of(read_back(tensor)); };
  Value parameters;
  for (const Slot& slot : job.recipe().network.layout().slots()) {
    parameters[slot.name] = Value::Table{{"shape", Value::array_of(slot.shape)},
                                         {"values", listed(slot.of(trainer.parameters()))},
                                         {"gradient", listed(slot.of(start.gradient))}};
  }

  std::vector<double> milliseconds(std::stoi(words.at(1)));
  trainer.step();  // The first step also balances the weights.
  for (double& time : milliseconds) {
    const Stopwatch clock;
    trainer.step();
    time = 1e3 * clock.seconds();
  }
  return Value::Table{{"settings", job.settings()},
                      {"parameters", parameters},
                      {"points", listed(objective.points(0))},
                      {"milliseconds", Value::array_of(milliseconds)}};
}

}  // namespace
}  // namespace residua

int main(int argc, char** argv) {
  try {
    std::cout << residua::to_json(residua::time_steps({argv + 1, argv + argc})) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
