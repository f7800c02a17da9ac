#pragma once

#include "analysis/report/table.hpp"
#include "analysis/results/observations.hpp"

namespace residua {

/// The table "reference_check": how far a second method's solutions lie from the references, and
/// which decisions that changes. It has no rows if the study checks no input.
Table reference_check_table(const StudyResults& study);

}  // namespace residua
