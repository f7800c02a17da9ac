#pragma once

#include "analysis/report/section.hpp"

namespace residua {

/// What the corrections did in each library: how far they cut the anchor's error, and for a physics
/// that backtracks, how much of the step was taken. None unless the study has `proxy_errors`.
std::vector<Table> correction_tables(const StudyResults& study);

}  // namespace residua
