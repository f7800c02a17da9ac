#include "jobs/training/train.hpp"

#include "jobs/training/gauss_newton_run.hpp"
#include "jobs/training/optimizer_run.hpp"

namespace residua {

TrainingResult train(const TrainingJob& job, const TrainingOptions& options) {
  if (job.gauss_newton()) return GaussNewtonRun(job, options).run();
  return OptimizerRun(job, options).run();
}

}  // namespace residua
