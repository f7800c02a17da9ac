#pragma once
// What happened during the runs. Each table has a row for each value of the axes `shown` whose runs
// recorded its figures.

#include "analysis/training/pairs.hpp"

namespace residua {

/// `gates`: how often ORACLE passed each.
Table gate_table(const TrainingRuns& runs, const AxisNames& shown);

/// `mechanisms`: how often the authority bound and the audit acted.
Table mechanism_table(const TrainingRuns& runs, const AxisNames& shown);

/// `milestones`: the error at each step of the history, from the fork on.
Table milestone_table(const TrainingRuns& runs, const AxisNames& shown);

/// `anisotropy`: the spread of Adam's denominator, at the fork and at the end.
Table anisotropy_table(const TrainingRuns& runs, const AxisNames& shown);

}  // namespace residua
