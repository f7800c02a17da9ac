#pragma once

#include "analysis/training/pairs.hpp"

namespace residua {

/// `curves`: the error against steps and time, with a row for each milestone. The values of the
/// axes `curves` name a curve, and those of the other axes `shown` its panel. Each stretched
/// baseline is one more curve.
Table curve_table(const TrainingRuns& runs, const AxisNames& shown, const AxisNames& curves);

}  // namespace residua
