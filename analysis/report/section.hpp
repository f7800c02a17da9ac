#pragma once

#include <vector>

#include "analysis/report/table.hpp"
#include "analysis/results/observations.hpp"

namespace residua {

/// What the report says about one study. Its tables are printed, written as CSV and Markdown, and
/// given in JSON.
struct Section {
  std::vector<Table> tables{};
  /// Its rows of runs.csv, each a table from column to value.
  std::vector<Value> runs{};
};

/// "done", "diverged", "failed" or "missing".
std::string status_of(const Observation& observation);

/// The columns that every row of runs.csv has: the observation's coordinates, `status`, `task`
/// (the one in that role) and `cause`.
Value run_row(const Observation& observation, const std::string& role);

/// The section for a study of any kind, from whatever results it has so far.
Section section_for(const StudyResults& study);

}  // namespace residua
