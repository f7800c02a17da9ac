#pragma once

#include <vector>

#include "io/study_folder.hpp"

namespace residua {

/// A plan, and the places in a list of folders of those that hold it or a part of it.
struct MergedPlan {
  StudyRecord record;
  std::vector<std::size_t> homes;
};

/// The plans of all folders, in their order. A plan joins one of an earlier folder if the two
/// differ only in seeds, or if one holds the other. Any other difference keeps them apart. Throws
/// InputError if a folder holds no study.
std::vector<MergedPlan> merged_plans(const std::vector<StudyFolder>& folders);

}  // namespace residua
