#pragma once

#include "jobs/study/study.hpp"

namespace residua {

/// Plans one run for each cell of the grid and each seed, one reference for each distinct problem,
/// and one native prefix for each group of runs that fork from it; and where the study asks, the
/// tasks that compare each arm with its baseline. Throws InputError.
void plan_training(const StudyFile& study, Plan& plan);

}  // namespace residua
