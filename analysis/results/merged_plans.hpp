#pragma once

#include <vector>

#include "study/folder.hpp"

namespace residua {

/// A plan, and the places in a list of folders of those that hold it or a part of it.
struct MergedPlan {
  StudyRecord record;
  std::vector<std::size_t> homes;
};

/// The plans of all folders, in their order. If there are several folders, two plans become one
/// where they differ only in seeds, or one holds the other. Throws InputError if a folder holds no
/// study.
std::vector<MergedPlan> merged_plans(const std::vector<StudyFolder>& folders);

}  // namespace residua
