#pragma once
// Work on each case of a library, spread over threads and ranks. Their numbers change no bit.

#include <functional>

#include "core/progress.hpp"
#include "dispatch/ranks.hpp"
#include "jobs/ranking/library.hpp"
#include "rank/case_outcome.hpp"

namespace residua {

/// The work on a case that has been read. Any thread may call it.
using PendingCase = std::function<CaseOutcome()>;
using CaseReader = std::function<PendingCase(int64_t index)>;

/// The same for consecutive cases.
using PendingBatch = std::function<std::vector<CaseOutcome>()>;

struct PerCaseWork {
  /// It has the rows that every outcome has.
  CaseOutcome blank;
  std::function<PendingBatch(CaseRange)> read;
  /// The cases of one batch. It must not depend on threads or ranks.
  int64_t batch_size = 1;
};

/// Work whose batches are single cases.
PerCaseWork case_by_case(CaseOutcome blank, CaseReader read);

/// Is given the outcomes in the order of their cases, on the calling thread.
using OutcomeSink = std::function<void(const CaseOutcome&)>;

void for_each_case(const Library& library, CaseRange range, const PerCaseWork& work,
                   const OutcomeSink& take, const Progress& progress);

/// The same for a whole library, spread over ranks as well. `take` and `progress` are called on
/// rank zero alone. Collective; it fails as `together` does.
void for_each_case_on_ranks(const Ranks& ranks, const Library& library, const PerCaseWork& work,
                            const OutcomeSink& take, const Progress& progress);

/// Does some work on a case that has finite inputs and a usable model. Where it has not, or a solve
/// fails, the outcome says why.
void attempt_case(const LibraryCase& read, CaseOutcome& outcome, const std::function<void()>& work);

}  // namespace residua
