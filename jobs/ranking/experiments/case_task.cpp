#include "jobs/ranking/experiments/case_task.hpp"

#include <algorithm>
#include <cmath>

#include "jobs/ranking/ranking_file.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "jobs/study/writing_task.hpp"
#include "rank/scores.hpp"

namespace residua {

PosedCase::PosedCase(const PhysicsFamily& family, const LibraryCase& read)
    : physics(family.pose(read.inputs)),
      states(lifted_states(*physics, read, read.usable)),
      tasks(tasks_of(*physics, states)),
      weights(physics->weights()) {}

Task case_task(const Task& task, CaseRange range,
               const std::map<std::string, std::vector<int64_t>>& rows,
               const std::function<CaseWork(const CaseFiles&)>& prepare) {
  const auto blank = [rows] {
    CaseOutcome outcome;
    for (const auto& [name, shape] : rows) outcome.rows[name] = at::full(shape, NAN, at::kDouble);
    return outcome;
  };
  return writing_task(task, [=](const TaskContext& context, ResultWriter& out) {
    const LibraryFile library(context.needs.front());
    std::vector<Hdf5Reader> needs;
    for (const Path& path : std::span(context.needs).subspan(1)) {
      needs.push_back(open_result(path, ""));
    }
    const auto read_case = [&](int64_t index) -> PendingCase {
      const CaseWork work =
          prepare({.library = library, .needs = needs, .index = index, .row = index - range.first});
      return [&blank, work, read = library.read(index)] {
        CaseOutcome outcome = blank();
        Recorder recorder(outcome, read.usable);
        attempt_case(read, outcome, [&] { work(read, recorder); });
        return outcome;
      };
    };
    mark_failures(
        write_outcomes(library, range, case_by_case(blank(), read_case), out, context.progress),
        range, out);
  });
}

std::vector<CaseBatch> shifted_among(const std::vector<CaseBatch>& batches) {
  std::vector<CaseBatch> shifted;
  std::ranges::copy_if(batches, std::back_inserter(shifted), &CaseBatch::is_shifted);
  return shifted.empty() ? batches : shifted;
}

TaskIndex plan_truth(const StudyLibrary& subject, CaseRange range, Plan& plan) {
  const TaskIndex reference = subject.source->plan_reference(range, false, plan);
  return plan.add(truth_task(subject.library, range, reference));
}

}  // namespace residua
