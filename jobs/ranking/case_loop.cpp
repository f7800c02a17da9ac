#include "jobs/ranking/case_loop.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <format>

#include "dispatch/lockstep.hpp"
#include "dispatch/side_by_side.hpp"

namespace residua {
namespace {

/// HDF5 serves one thread, so a block of cases is read, ranked side by side, and written. It gives
/// each thread up to 16 small batches, and holds fewer than threads if they are very large.
int64_t block_size(const Library& library, const PerCaseWork& work) {
  constexpr int64_t values_per_thread = 1 << 21;
  const int64_t models = std::ssize(library.candidate_names());
  const int64_t values = library.case_values() + 5 * models * models;  // With its rows of pairs.
  const int64_t threads =
      std::clamp<int64_t>(LibraryLimits::case_values / values, 1, at::get_num_threads());
  const int64_t batches = std::clamp<int64_t>(values_per_thread / values / work.batch_size, 1, 16);
  return threads * batches * work.batch_size;
}

std::vector<CaseOutcome> compute_block(CaseRange block, const PerCaseWork& work) {
  std::vector<PendingBatch> batches;
  for (int64_t first = block.first; first < block.end(); first += work.batch_size) {
    batches.push_back(
        work.read({.first = first, .count = std::min(work.batch_size, block.end() - first)}));
  }
  std::vector<CaseOutcome> outcomes(block.count);
  side_by_side(std::ssize(batches), [&](int64_t i) {
    std::ranges::move(batches[i](), outcomes.begin() + i * work.batch_size);
  });
  return outcomes;
}

/// `take`, followed by a report of progress.
OutcomeSink reporting(const OutcomeSink& take, int64_t cases, const Progress& progress) {
  return [&take, &progress, cases, done = int64_t{0},
          clock = Stopwatch()](const CaseOutcome& outcome) mutable {
    take(outcome);
    const auto count = static_cast<double>(++done);
    progress(count / static_cast<double>(cases),
             std::format("{} of {} cases, {:.3g} cases/s", done, cases, count / clock.seconds()));
  };
}

}  // namespace

PerCaseWork case_by_case(CaseOutcome blank, CaseReader read) {
  return {.blank = std::move(blank), .read = [read = std::move(read)](CaseRange range) {
            return PendingBatch([pending = read(range.first)] { return std::vector{pending()}; });
          }};
}

void for_each_case(const Library& library, CaseRange range, const PerCaseWork& work,
                   const OutcomeSink& take, const Progress& progress) {
  const OutcomeSink report = reporting(take, range.count, progress);
  const int64_t size = block_size(library, work);
  for (int64_t first = range.first; first < range.end(); first += size) {
    const CaseRange block{.first = first, .count = std::min(size, range.end() - first)};
    for (const CaseOutcome& outcome : compute_block(block, work)) report(outcome);
  }
}

void for_each_case_on_ranks(const Ranks& ranks, const Library& library, const PerCaseWork& work,
                            const OutcomeSink& take, const Progress& progress) {
  const int64_t cases = library.all_cases().count;
  const OutcomeSink report = reporting(take, cases, progress);
  // In each round the ranks take consecutive blocks, so the outcomes arrive in order.
  const int64_t share = (1 + (cases - 1) / (ranks.size() * work.batch_size)) * work.batch_size;
  const int64_t size = ranks.least(std::min(block_size(library, work), share));
  for (int64_t round = 0; round < cases; round += size * ranks.size()) {
    const int64_t first = std::min(round + size * ranks.rank(), cases);
    const CaseRange block{.first = first, .count = std::min(size, cases - first)};
    std::vector<std::string> packed;
    together(ranks, [&] {
      for (const CaseOutcome& outcome : compute_block(block, work)) {
        packed.push_back(pack_outcome(outcome));
      }
    });
    gather_in_order(ranks, packed,
                    [&](std::string_view bytes) { report(unpack_outcome(bytes, work.blank)); });
  }
}

void attempt_case(const LibraryCase& read, CaseOutcome& outcome,
                  const std::function<void()>& work) {
  if (!read.has_finite_inputs || read.usable.empty()) {
    outcome.failure = "NaN or infinity in " + join(read.non_finite) +
                      "\n  fix: mend these values, or leave the case out";
    return;
  }
  try {
    work();
  } catch (const SolveFailure& failure) {
    outcome.failure = failure.what();
  }
}

}  // namespace residua
