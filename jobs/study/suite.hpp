#pragma once

#include <vector>

#include "jobs/study/study.hpp"

namespace residua {

/// The studies that a suite names in `studies`, none of them a suite, each with its overrides.
///
/// A flag goes to every part that knows its key, and is refused if none does. A key under a part's
/// name, as in `demo-training.train.steps`, goes to that part alone, from a flag or from the file.
/// A flag whose remainder is unknown to that part is an ordinary one, as for a part called `train`.
std::vector<StudyFile> parts_of(const StudyFile& suite);

}  // namespace residua
