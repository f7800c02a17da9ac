#pragma once

#include "jobs/ranking/experiments/experiment.hpp"
#include "rank/rank_case.hpp"

namespace residua {

/// What a study's `anchor`, `refine` and `baselines` ask of its rankings. Throws InputError.
RankOptions read_rank_options(const Settings& study);

/// Ranks every case as `residua rank` does, and judges that by the references. An observation holds
/// the tasks "ranking" and "truth", and with `proxy_errors` the task "errors". Its keys are at the
/// top of the study.
std::unique_ptr<Experiment> read_accuracy(const Settings& study);

}  // namespace residua
