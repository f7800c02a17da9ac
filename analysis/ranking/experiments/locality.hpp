#pragma once

#include "analysis/report/table.hpp"
#include "analysis/results/observations.hpp"

namespace residua {

/// The table "locality" of a study of resolution: whether a pair's margin alone, or its margin
/// after the first-order change of the scores, foretells that its order changes on the finer grid.
Table locality_table(const StudyResults& study);

}  // namespace residua
