#pragma once

#include "jobs/study/study.hpp"

namespace residua {

/// Plans a study of kind "ranking". Throws InputError.
///
/// With `libraries` it ranks those files, and each observation is a batch of one library's cases,
/// {library, first_case, cases}, held by the task "ranking". With `physics` it makes one library
/// for each cell of its grid and each of its `seeds`, and hands each to its Experiment.
void plan_ranking(const StudyFile& study, Plan& plan);

}  // namespace residua
