#pragma once

#include "jobs/study/study.hpp"

namespace residua {

/// Plans a study of kind "ranking": of the files in `libraries`, or else of one library that it
/// trains for each of `seeds`. Throws InputError.
///
/// Each observation is a batch of one library's cases, {library, first_case, cases}, held by the
/// task "ranking". A trained library's also has {physics, stratum, shifted} and the task "truth".
void plan_ranking(const StudyFile& study, Plan& plan);

}  // namespace residua
