#pragma once

#include "analysis/report/report.hpp"

namespace residua {

/// Draws a report's figures beside its report.json. Whatever prevents that is noted on stderr,
/// since the tables stand without them.
std::vector<Picture> draw_pictures(const std::vector<Chapter>& report, const Path& json);

}  // namespace residua
