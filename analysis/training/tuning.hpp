#pragma once
// `report.tuned` names an axis whose values are trials of a setting. Each seed is reported with the
// trial that has the least mean log error on the other seeds, so no run is chosen by its own luck.

#include <vector>

#include "analysis/report/table.hpp"
#include "analysis/training/runs.hpp"

namespace residua {

/// By observation. All are chosen in a study that tunes nothing, as are those that are no runs.
std::vector<bool> chosen_trials(const StudyResults& study);

/// The study of its chosen trials, without their axis.
StudyResults after_tuning(const StudyResults& study);

/// The table "tuning" of all of a study's runs: each trial's error, and which each seed took. It
/// leaves out the cells whose trials are all one run.
Table tuning_table(const StudyResults& study, const TrainingRuns& runs,
                   const std::vector<std::string>& shown);

}  // namespace residua
