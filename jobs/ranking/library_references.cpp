#include "jobs/ranking/library_references.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "dispatch/lockstep.hpp"
#include "dispatch/side_by_side.hpp"
#include "jobs/ranking/ranking_file.hpp"
#include "rank/case_outcome.hpp"

namespace residua {
namespace {

class LibrarySolver {
 public:
  LibrarySolver(const Library& library, const CaseReference& reference)
      : library_(library), reference_(reference) {}

  /// The outcome of a case that has no solution.
  CaseOutcome blank(std::string failure = {}) const {
    const Tensor unknown = at::full({}, NAN, at::kDouble);
    const Tensor state = unknown.expand(reference_.state_shape());
    return {.rows = {{"truth", state}, {"truth_coarse", state}, {"difference", unknown}},
            .failure = std::move(failure)};
  }

  /// The packed outcomes of cases that are solved side by side.
  std::vector<std::string> solve(int64_t first, const std::vector<LibraryCase>& block) const {
    std::vector<std::string> packed(block.size());
    side_by_side(std::ssize(block),
                 [&](int64_t i) { packed[i] = pack_outcome(solve_case(first + i, block[i])); });
    return packed;
  }

 private:
  CaseOutcome solve_case(int64_t index, const LibraryCase& read) const {
    if (!read.has_finite_inputs) {
      return blank("NaN or infinity in " + join(read.non_finite) +
                   "\n  fix: mend these values, or leave the case out");
    }
    try {
      const auto [coarse, fine] = reference_.solve(read.inputs);
      const std::unique_ptr<Physics> physics = library_.family().pose(read.inputs);
      const auto norm = [&](const Tensor& state) {
        return (physics->weights() * physics->task(state).square()).sum().sqrt();
      };
      const Tensor gap = norm(fine - coarse);
      return {.rows = {{"truth", fine},
                       {"truth_coarse", coarse},
                       {"difference", at::where(gap == 0, gap, gap / norm(fine))}}};
    } catch (const SolveFailure& failure) {
      return blank(failure.what());
    } catch (const InputError& error) {
      Fault fault = error.fault();
      fault.file = library_.path();
      fault.place += std::format(", case {}, refined to {}", index, reference_.summary());
      throw InputError(fault);
    }
  }

  const Library& library_;
  const CaseReference& reference_;
};

}  // namespace

void write_true_solutions(const Ranks& ranks, const Library& library,
                          const CaseReference& reference, const Output& output,
                          const Progress& progress) {
  const LibrarySolver solver(library, reference);
  const CaseOutcome blank = solver.blank();
  const int64_t cases = library.all_cases().count;
  std::unique_ptr<ResultWriter> out;
  together(ranks, [&] {
    if (ranks.rank() > 0) return;
    library.check_inputs();
    out = begin_library_result(library, Value::Table{{"reference", reference.settings()}}, output);
    for (const auto& [name, row] : blank.rows)
      out->reserve(name, with_cases(cases, row), at::kDouble);
  });

  std::vector<std::string> failures;
  const auto take = [&](std::string_view bytes) {
    const CaseOutcome outcome = unpack_outcome(bytes, blank);
    for (const auto& [name, row] : outcome.rows) {
      out->write_rows(name, std::ssize(failures), row.unsqueeze(0));
    }
    failures.push_back(outcome.failure);
    progress(static_cast<double>(failures.size()) / static_cast<double>(cases),
             std::format("{} of {} cases", failures.size(), cases));
  };

  // Each rank takes one block of cases in each round.
  const int64_t count = ranks.size();
  const int64_t threads = std::clamp<int64_t>(LibraryLimits::case_values / reference.values(), 1,
                                              at::get_num_threads());
  const int64_t size = ranks.least(std::min(threads, (cases + count - 1) / count));
  for (int64_t first = size * ranks.rank(); first - size * ranks.rank() < cases;
       first += size * count) {
    std::vector<LibraryCase> block;
    std::vector<std::string> packed;
    together(ranks, [&] {
      for (int64_t index = first; index < std::min(first + size, cases); ++index) {
        block.push_back(library.read_inputs(index));
      }
    });
    together(ranks, [&] { packed = solver.solve(first, block); });
    gather_in_order(ranks, packed, take);
  }
  together(ranks, [&] {
    if (!out) return;
    out->write("failure", failures);
    out->commit();
  });
}

}  // namespace residua
