#pragma once

#include "analysis/report/section.hpp"

namespace residua {

/// The tables for a user's libraries, which have no references: each model's wins and mean score.
Section list_standings(const StudyResults& study);

}  // namespace residua
