#pragma once

#include <vector>

#include "analysis/report/table.hpp"
#include "analysis/results/observations.hpp"

namespace residua {

/// `paper`: each figure that a paper reports for the shipped study of this name, beside the one in
/// our tables. Any other study gets no rows.
Table paper_table(const StudyResults& study, const std::vector<Table>& tables);

}  // namespace residua
