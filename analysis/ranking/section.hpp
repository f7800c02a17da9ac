#pragma once

#include "analysis/report/section.hpp"

namespace residua {

/// The report on a ranking study. Where true losses exist, it compares the shared response with the
/// raw residual; for a user's libraries, it gives each model's wins and mean score.
Section ranking_section(const StudyResults& study);

}  // namespace residua
