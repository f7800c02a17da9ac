#include "jobs/training/training_memory.hpp"

#include <algorithm>
#include <format>

#include "core/memory.hpp"
#include "pinn/gauss_newton/budget.hpp"

namespace residua {
namespace {

/// One use of a run's memory.
struct MemoryUse {
  double bytes;
  std::string purpose;
  /// The settings that it grows with.
  std::string keys;
};

MemoryUse reference_use(const TrainingJob& job) {
  const Problem& problem = job.problem();
  const double scored = job.reference().available() ? reference_nodes(problem) : 0;
  return {(8.0 * (std::ssize(problem.axes) + 1) + 24.0 * std::ssize(problem.scores)) * scored,
          std::format("a reference of {:.3g} points", scored), "reference.grid"};
}

/// A network that the solver chooses itself stays small.
std::vector<MemoryUse> gauss_newton_uses(const TrainingJob& job) {
  std::vector<MemoryUse> uses{reference_use(job)};
  if (const std::optional<Network>& model = job.gauss_newton()->model) {
    const int64_t size = model->layout().size();
    uses.push_back({Budget(*job.gauss_newton()).bytes(size),
                    std::format("a network of {:.3g} parameters", static_cast<double>(size)),
                    "model.width or model.depth"});
  }
  return uses;
}

/// The factors are rounded down from measured peaks, so that no run that fits is refused.
std::vector<MemoryUse> memory_uses(const TrainingJob& job) {
  if (job.gauss_newton()) return gauss_newton_uses(job);
  const Problem& problem = job.problem();
  const Recipe& recipe = job.recipe();
  const auto number = static_cast<double>(c10::elementSize(recipe.precision));
  const double point = 8.0 * (std::ssize(problem.axes) + 1);
  const auto parameters = static_cast<double>(recipe.network.layout().size());
  const double vectors = 22 + 4.0 * (recipe.schedule.windows.trained - 1);
  const auto batch = static_cast<double>(recipe.batch.interior);
  double nodes = 0;
  for (const Family& family : problem.families) {
    nodes += condition_nodes(problem, family, recipe.batch.min_nodes);
  }
  std::vector<MemoryUse> uses{
      {vectors * number * parameters, std::format("a network of {:.3g} parameters", parameters),
       "model.width or model.depth"},
      {point * batch, std::format("a batch of {:.3g} points", batch), "train.batch"},
      {point * nodes, std::format("conditions at {:.3g} nodes", nodes),
       "train.condition_nodes or reference.grid"},
      reference_use(job)};

  // A row of the Jacobian is held as the input and the sensitivity of every layer.
  double row = 0;
  for (Signal signal = 1; signal <= recipe.network.nodes().size(); ++signal) {
    row += 4 * number * recipe.network.width(signal);
  }
  for (const char* key : {"oracle.rows", "projection.rows", "polish.rows"}) {
    const Value* setting = job.settings().find(key);
    if (!setting) continue;
    const double rows = setting->number();
    const double bytes = std::string_view(key) == "polish.rows" ? 20 * rows * rows : row * rows;
    uses.push_back({bytes, std::format("a system of {} rows", rows), key});
  }
  return uses;
}

}  // namespace

double training_memory(const TrainingJob& job) {
  double bytes = 0;
  for (const MemoryUse& use : memory_uses(job)) bytes += use.bytes;
  return bytes;
}

double reference_memory(const TrainingJob& job) { return reference_use(job).bytes; }

void require_memory_for(const TrainingJob& job) {
  const MemoryUse most = std::ranges::max(memory_uses(job), {}, &MemoryUse::bytes);
  require_memory(training_memory(job), "training with " + most.purpose,
                 "lower " + most.keys + ", or train where there is more memory");
}

}  // namespace residua
