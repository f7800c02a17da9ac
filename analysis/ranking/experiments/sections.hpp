#pragma once
// The report on each experiment of jobs/ranking/experiments, from whatever results it has so far.

#include "analysis/report/section.hpp"

namespace residua {

Section certificate_section(const StudyResults& study);
Section composition_section(const StudyResults& study);
Section controls_section(const StudyResults& study);
Section objectives_section(const StudyResults& study);
Section panels_section(const StudyResults& study);
Section resolution_section(const StudyResults& study);

}  // namespace residua
