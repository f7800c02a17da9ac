#pragma once
// Tasks that compute a few numbers for each case of a library.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "jobs/ranking/experiments/experiment.hpp"
#include "rank/case_outcome.hpp"

namespace residua {

/// A case's problem, with its usable models.
struct PosedCase {
  PosedCase(const PhysicsFamily& family, const LibraryCase& read);

  std::unique_ptr<Physics> physics;
  Tensor states;  ///< Shape: [usable, state].
  Tensor tasks;   ///< Shape: [usable, task].
  Tensor weights;
};

/// What a task may read about one case.
struct CaseFiles {
  const Library& library;
  /// The results of its needs after the library.
  const std::vector<Hdf5Reader>& needs;
  int64_t index = 0;  ///< In the library.
  int64_t row = 0;    ///< In the task's range.

  /// This case's row of a dataset, in a result that has the task's range.
  Tensor read(std::size_t need, const std::string& dataset) const {
    return needs.at(need).read_rows(dataset, row, 1)[0];
  }
};

/// Computes one case's rows. It reads no file, so any thread may call it. Throws SolveFailure.
using CaseWork = std::function<void(const LibraryCase& read, Recorder& out)>;

/// Completes a `task_on` that range. For each case it calls `prepare`, and then does the work side
/// by side with other cases'. The result holds one dataset [C, shape] for each of `rows`, which is
/// NaN where nothing was recorded, and `failure` [C], as a ranking does.
Task case_task(const Task& task, CaseRange range,
               const std::map<std::string, std::vector<int64_t>>& rows,
               const std::function<CaseWork(const CaseFiles&)>& prepare);

/// The shifted ones, or all if none is shifted.
std::vector<CaseBatch> shifted_among(const std::vector<CaseBatch>& batches);

/// Plans the reference of some cases, and their true losses.
TaskIndex plan_truth(const StudyLibrary& subject, CaseRange range, Plan& plan);

}  // namespace residua
