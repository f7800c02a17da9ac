// bench_step PROBLEM DEVICE THREADS FOLDER [KEY=VALUE...]: trains at paper scale for
// compare_step.py. It leaves in FOLDER what a baseline needs to pose the same step, and then
// answers each line of its input, "step" or "sgemm", with a line of JSON.

#include <fstream>
#include <iostream>

#include "core/device.hpp"
#include "io/json.hpp"
#include "io/toml.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/training_job.hpp"
#include "nets/device_check.hpp"
#include "nets/instruction_set.hpp"
#include "pinn/trainer.hpp"

namespace residua {
namespace {

void save(const Tensor& tensor, const Path& file) {
  const Tensor floats = tensor.to(at::kCPU, at::kFloat).contiguous();
  std::ofstream out(file, std::ios::binary);
  if (!out.write(static_cast<const char*>(floats.const_data_ptr()), floats.nbytes())) {
    throw std::runtime_error("cannot write " + file.string());
  }
}

/// Each layer has a product forwards, one for its gradient, and but for the first one backwards.
double operations_per_channel(const Network& network) {
  double count = 0;
  for (const Node& node : network.nodes()) {
    const auto* layer = std::get_if<Dense>(&node);
    if (layer) count += 2.0 * layer->weight.size() * (layer->x == 0 ? 2 : 3);
  }
  return count;
}

/// The gradient is taken off the starting point, where a PirateNet's blocks have none.
Value describe_step(const TrainingJob& job, const Trainer& trainer, const Path& folder) {
  const Problem problem = job.recipe().schedule.problem_of(job.problem(), {});
  const Network& network = job.recipe().network;
  const Tensor& start = trainer.parameters();
  const Tensor theta =
      start + upload(0.01 * RandomStream(0).normal(start.sizes()), start.options());
  PinnObjective objective(problem, network, job.recipe().batch, theta.options());
  objective.draw(RandomStream(0));
  save(theta, folder / "parameters");
  save(objective.evaluate(theta, trainer.weights(), {}).gradient, folder / "gradient");
  save(objective.points(0), folder / "interior");
  save(objective.points(1), folder / "initial");

  Value::Array slots;
  for (const Slot& slot : network.layout().slots()) {
    slots.emplace_back(Value::Table{{"name", slot.name}, {"shape", Value::array_of(slot.shape)}});
  }
  int64_t channels = 0;
  for (int64_t k = 0; k < std::ssize(problem.families); ++k) {
    channels += Readout({problem.families[k].residual}, problem.parameters).shape().channels *
                objective.points(k).size(0);
  }
  const auto scale = [&](int axis) { return network.axes()[axis].scale; };
  return Value::Table{{"settings", job.settings()},
                      {"slots", slots},
                      {"scales", Value::array_of(std::vector{scale(0), scale(1)})},
                      {"weights", Value::array_of(read_back(trainer.weights()))},
                      {"operations", channels * operations_per_channel(network)},
                      {"instructions", std::string(name_of(best_instruction_set()))}};
}

Value timed_step(Trainer& trainer) {
  const auto triggered = [&] {
    const State record = trainer.method().record();
    return record.entries().contains("gates/triggered") ? record.count("gates/triggered") : 0;
  };
  const int64_t before = triggered();
  const Stopwatch clock;
  trainer.step();
  read_back(trainer.losses());  // Waits for a GPU.
  const double seconds = clock.seconds();
  return Value::Table{{"seconds", seconds}, {"triggered", triggered() > before}};
}

/// LibTorch's BLAS on square matrices, at which it is fastest.
Value timed_sgemm(at::Device device) {
  const int64_t n = device.is_cpu() ? 2048 : 8192;
  const Tensor a = at::full({n, n}, 0.5, at::device(device));
  Tensor product = at::zeros_like(a);
  read_back(product[0][0]);
  const Stopwatch clock;
  read_back(at::mm_out(product, a, a)[0][0]);
  return Value::Table{{"seconds", clock.seconds()}, {"operations", 2.0 * n * n * n}};
}

void serve(const std::vector<std::string>& words) {
  prepare_process(std::stoi(words.at(2)));
  const at::Device device = choose_device(words.at(1));
  if (!device.is_cpu()) require_sound_device(device);
  Value settings = read_settings_file(find_problem(words.at(0)), "paper");
  for (std::size_t i = 4; i < words.size(); ++i) settings.merge(parse_assignment(words[i]));
  const TrainingJob job(settings);
  Trainer trainer(job.problem(), job.recipe(), device);
  std::ofstream(Path(words.at(3)) / "step.json") << to_json(describe_step(job, trainer, words[3]));

  for (std::string request; std::getline(std::cin, request);) {
    std::string answer = to_json(request == "step" ? timed_step(trainer) : timed_sgemm(device));
    std::erase(answer, '\n');
    std::cout << answer << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace residua

int main(int argc, char** argv) {
  try {
    residua::serve({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
