#include "jobs/reference/solve.hpp"

#include "jobs/reference/reference_job.hpp"

namespace residua {

GridSolution solve(const Value& settings, const Progress& progress) {
  const Settings root(settings);
  return ReferenceJob(read_problem(root), root).solve(progress);
}

}  // namespace residua
