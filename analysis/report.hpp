#pragma once

#include <string>
#include <vector>

#include "analysis/section.hpp"

namespace residua {

/// One plan of one study, analysed.
struct Chapter {
  StudyResults study;
  Section section;
  /// The stem of its files: the study's name, followed by its scale and variant where the folder
  /// holds several plans of that name.
  std::string stem;
};

/// Analyses every study in an output folder. Throws InputError if there is none.
std::vector<Chapter> make_report(const Path& folder);

std::string to_text(const std::vector<Chapter>& report);
Value to_value(const std::vector<Chapter>& report);

/// Writes report.md, runs.csv, and STEM.TABLE.csv and STEM.TABLE.md for each table. The tables of
/// an earlier report that this one lacks are removed; no other file is.
void write_report(const std::vector<Chapter>& report, const Path& folder);

}  // namespace residua
