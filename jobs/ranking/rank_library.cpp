#include "jobs/ranking/rank_library.hpp"

#include <ATen/Parallel.h>

#include <algorithm>

#include "dispatch/lockstep.hpp"
#include "dispatch/side_by_side.hpp"

namespace residua {
namespace {

/// HDF5 serves one thread, so a block of cases is read, ranked side by side, and written. It gives
/// each thread up to 16 small cases, and holds fewer cases than threads if they are very large.
int64_t block_size(const LibraryFile& library) {
  constexpr int64_t values_per_thread = 1 << 21;
  const int64_t models = std::ssize(library.candidate_names());
  const int64_t values = library.case_values() + 5 * models * models;  // With its rows of pairs.
  const int64_t threads =
      std::clamp<int64_t>(LibraryLimits::case_values / values, 1, at::get_num_threads());
  return threads * std::clamp<int64_t>(values_per_thread / values, 1, 16);
}

std::vector<CaseOutcome> compute_block(CaseRange block, const CaseReader& read_case) {
  std::vector<PendingCase> cases(block.count);
  for (int64_t i = 0; i < block.count; ++i) cases[i] = read_case(block.first + i);
  std::vector<CaseOutcome> outcomes(block.count);
  side_by_side(block.count, [&](int64_t i) { outcomes[i] = cases[i](); });
  return outcomes;
}

CaseReader reader_to_rank(const LibraryFile& library, const RankOptions& options) {
  return [&](int64_t index) -> PendingCase {
    return [&library, &options, read = library.read(index),
            truth = options.truth ? options.truth->read(index) : Tensor()] {
      return rank_case(library, read, truth, options);
    };
  };
}

/// Writes the outcomes of consecutive cases.
class OutcomeWriter {
 public:
  OutcomeWriter(const LibraryFile& library, const CaseOutcome& blank, int64_t cases,
                ResultWriter& out, Progress progress)
      : cases_(cases), out_(out), progress_(std::move(progress)) {
    out_.write("candidate_names", library.candidate_names());
    for (const auto& [name, row] : blank.rows) {
      std::vector<int64_t> shape = row.sizes().vec();
      shape.insert(shape.begin(), cases);
      out_.reserve(name, shape, row.scalar_type());
    }
  }

  int64_t written() const { return std::ssize(failures_); }

  void add(const CaseOutcome& outcome) {
    for (const auto& [name, row] : outcome.rows) out_.write_rows(name, written(), row.unsqueeze(0));
    failures_.push_back(outcome.failure);
    remarks_.push_back(outcome.remark);
    const auto done = static_cast<double>(written());
    progress_(
        done / static_cast<double>(cases_),
        std::format("{} of {} cases, {:.3g} cases/s", written(), cases_, done / clock_.seconds()));
  }

  /// Returns the number that failed.
  int64_t finish() {
    out_.write("failure", failures_);
    out_.write("remark", remarks_);
    return cases_ - std::ranges::count(failures_, std::string());
  }

 private:
  int64_t cases_;
  ResultWriter& out_;
  Progress progress_;
  Stopwatch clock_;
  std::vector<std::string> failures_;
  std::vector<std::string> remarks_;
};

}  // namespace

int64_t rank_library(const LibraryFile& library, CaseRange range, const Anchor& anchor,
                     ResultWriter& out, const Progress& progress) {
  return rank_library(library, range, RankOptions{.anchor = anchor}, out, progress);
}

int64_t rank_library(const LibraryFile& library, CaseRange range, const RankOptions& options,
                     ResultWriter& out, const Progress& progress) {
  return write_outcomes(library, range, blank_outcome(library, options),
                        reader_to_rank(library, options), out, progress);
}

int64_t write_outcomes(const LibraryFile& library, CaseRange range, const CaseOutcome& blank,
                       const CaseReader& read_case, ResultWriter& out, const Progress& progress) {
  OutcomeWriter writer(library, blank, range.count, out, progress);
  const int64_t size = block_size(library);
  for (int64_t first = range.first; first < range.end(); first += size) {
    const CaseRange block{.first = first, .count = std::min(size, range.end() - first)};
    for (const CaseOutcome& outcome : compute_block(block, read_case)) writer.add(outcome);
  }
  return writer.finish();
}

Tensor rank_on_ranks(const Ranks& ranks, const LibraryFile& library, const RankOptions& options,
                     ResultWriter* out, const Progress& progress) {
  const int64_t cases = library.all_cases().count;
  const CaseOutcome blank = blank_outcome(library, options);
  std::optional<OutcomeWriter> writer;
  Tensor scores;
  together(ranks, [&] {
    if (ranks.rank() > 0) return;
    writer.emplace(library, blank, cases, *out, progress);
    scores = at::empty({cases, std::ssize(library.candidate_names())}, at::kDouble);
  });

  // In each round the ranks take consecutive blocks, so the outcomes arrive in order.
  const int64_t share = (cases + ranks.size() - 1) / ranks.size();
  const int64_t size = ranks.least(std::min(block_size(library), share));
  for (int64_t round = 0; round < cases; round += size * ranks.size()) {
    const int64_t first = std::min(round + size * ranks.rank(), cases);
    const CaseRange block{.first = first, .count = std::min(size, cases - first)};
    std::vector<std::string> packed;
    together(ranks, [&] {
      for (const CaseOutcome& outcome : compute_block(block, reader_to_rank(library, options))) {
        packed.push_back(pack_outcome(outcome));
      }
    });
    gather_in_order(ranks, packed, [&](std::string_view bytes) {
      const CaseOutcome outcome = unpack_outcome(bytes, blank);
      scores[writer->written()] = outcome.rows.at("scores");
      writer->add(outcome);
    });
  }
  together(ranks, [&] {
    if (writer) writer->finish();
  });
  return scores;
}

}  // namespace residua
