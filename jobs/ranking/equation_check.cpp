#include "jobs/ranking/equation_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "rank/scores.hpp"

namespace residua {
namespace {

EquationTrial try_case(const Library& library, const TrueSolutions& truth, int64_t index) {
  const LibraryCase read = library.read(index);
  const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
  const Tensor known = truth.interpret(*physics, truth.read(index)).task;
  const auto nearest = [&](const Tensor& z, const Tensor& tasks) {
    return squared_distances(z, tasks, physics->weights()).min().sqrt().item<double>();
  };
  try {
    const Tensor solved = physics->task(library.family().solve(read.inputs, 1)).unsqueeze(0);
    const Tensor zero = at::zeros_like(known);
    const double scale = std::max({nearest(zero, known.unsqueeze(0)), nearest(zero, solved),
                                   std::numeric_limits<double>::min()});
    EquationTrial trial{
        .index = index, .mismatch = nearest(known, solved) / scale, .best_model = NAN};
    if (!read.usable.empty()) {
      const Tensor tasks = tasks_of(*physics, lifted_states(*physics, read, read.usable));
      trial.best_model = nearest(known, tasks) / scale;
    }
    return trial;
  } catch (const SolveFailure& failure) {
    return {.index = index, .mismatch = NAN, .best_model = NAN, .failure = failure.what()};
  }
}

}  // namespace

std::vector<EquationTrial> try_equation(const Library& library, const TrueSolutions& truth,
                                        int64_t most) {
  std::vector<int64_t> known = truth.cases();
  std::erase_if(known, [&](int64_t index) {
    return !truth.read(index).defined() || !library.read_inputs(index).has_finite_inputs;
  });
  const int64_t count = std::min(most, std::ssize(known));
  std::vector<EquationTrial> trials;
  trials.reserve(count);
  for (int64_t k = 0; k < count; ++k) {
    const int64_t position = k * (std::ssize(known) - 1) / std::max<int64_t>(count - 1, 1);
    trials.push_back(try_case(library, truth, known[position]));
  }
  return trials;
}

}  // namespace residua
