#pragma once

#include "analysis/report/section.hpp"

namespace residua {

/// The tables of the experiment "accuracy": how often the scores, the raw residual and whatever
/// else the rankings hold put the models in their true order.
Section accuracy_section(const StudyResults& study);

}  // namespace residua
