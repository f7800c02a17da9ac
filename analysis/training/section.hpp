#pragma once

#include "analysis/report/section.hpp"

namespace residua {

/// The tables of a training study: `errors`; with a baseline `ratios`, `controls` and `overall`;
/// `curves`; `gates` where a method has them; and those of benefit.hpp and
/// progress.hpp for which the study asks.
///
/// The study's `report` holds `rows` and `columns`, which between them name every axis that has
/// several values, and `baseline`, a table from axes to values that may be empty. It may hold `by`,
/// the axes of groups, and `extra`, the names of tables.
Section training_section(const StudyResults& study);

}  // namespace residua
