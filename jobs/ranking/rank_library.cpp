#include "jobs/ranking/rank_library.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "rank/baselines.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// One case's row of each numeric dataset, by name, and why it failed, if it did.
struct Outcome {
  std::map<std::string, Tensor> rows;
  std::string failure{};
};

std::string dataset_of(const Baseline& baseline) {
  return "baselines/" + std::string(baseline.name);
}

/// The outcome of a case for which nothing could be computed.
Outcome blank_outcome(const LibraryFile& library) {
  const Tensor unscored = at::full({std::ssize(library.candidate_names())}, NAN, at::kDouble);
  Outcome outcome{.rows = {{"scores", unscored},
                           {"winner", at::scalar_tensor(no_winner, at::kLong)},
                           {"proxy", at::full(library.family().task_shape(), NAN, at::kDouble)},
                           {"timing/correction_seconds", at::scalar_tensor(NAN, at::kDouble)}}};
  for (const Baseline& baseline : baselines()) outcome.rows[dataset_of(baseline)] = unscored;
  return outcome;
}

Outcome rank_case(const LibraryFile& library, const LibraryCase& read, const Anchor& anchor) {
  Outcome outcome = blank_outcome(library);
  if (!read.non_finite.empty()) {
    outcome.failure = "NaN or infinity in " + join(read.non_finite) +
                      "\n  fix: mend these values, or leave the model or the case out";
    return outcome;
  }
  const std::unique_ptr<Physics> physics = library.family().pose(read.inputs);
  const Tensor states = lifted_states(*physics, read);
  try {
    for (const Baseline& baseline : baselines()) {
      outcome.rows[dataset_of(baseline)] = baseline.score(*physics, states);
    }
    const Stopwatch clock;
    const auto [proxy, scores] = shared_response(*physics, states, anchor);
    outcome.rows["timing/correction_seconds"] = at::scalar_tensor(clock.seconds(), at::kDouble);
    outcome.rows["proxy"] = proxy;
    outcome.rows["scores"] = scores;
    outcome.rows["winner"] = at::scalar_tensor(winner_of(scores), at::kLong);
  } catch (const SolveFailure& failure) {
    outcome.failure = failure.what();
  }
  return outcome;
}

}  // namespace

int64_t rank_library(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                     ResultWriter& out, const Progress& progress) {
  out.write("candidate_names", library.candidate_names());
  for (const auto& [name, row] : blank_outcome(library).rows) {
    std::vector<int64_t> shape = row.sizes().vec();
    shape.insert(shape.begin(), range.count);
    out.reserve(name, shape, row.scalar_type());
  }

  // HDF5 serves one thread, so a few cases at a time are read, ranked side by side and written.
  const int64_t block = 2 * at::get_num_threads();
  std::vector<std::string> failures;
  const Stopwatch clock;
  for (int64_t done = 0; done < range.count; done += block) {
    const int64_t count = std::min(block, range.count - done);
    std::vector<LibraryCase> cases(count);
    std::vector<Outcome> outcomes(count);
    for (int64_t i = 0; i < count; ++i) cases[i] = library.read(range.first + done + i);
    at::parallel_for(0, count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) outcomes[i] = rank_case(library, cases[i], anchor);
    });
    for (int64_t i = 0; i < count; ++i) {
      for (const auto& [name, row] : outcomes[i].rows) {
        out.write_rows(name, done + i, row.unsqueeze(0));
      }
      failures.push_back(outcomes[i].failure);
    }
    progress(static_cast<double>(done + count) / static_cast<double>(range.count),
             std::format("{} of {} cases, {:.3g} cases/s", done + count, range.count,
                         static_cast<double>(done + count) / clock.seconds()));
  }
  out.write("failure", failures);
  return range.count - std::ranges::count(failures, std::string());
}

}  // namespace residua
