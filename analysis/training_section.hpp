#pragma once

#include "analysis/section.hpp"

namespace residua {

/// The tables of a training study: `errors`; with a baseline `ratios`, `controls` and `overall`;
/// and `gates` where a method has them.
///
/// The study's `report` holds `rows` and `columns`, which between them name every axis that has
/// several values, and `baseline`, a table from axes to values that may be empty.
Section training_section(const StudyResults& study);

}  // namespace residua
