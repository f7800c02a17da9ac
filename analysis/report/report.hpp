#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/report/section.hpp"

namespace residua {

/// One plan of one study, analysed.
struct Chapter {
  StudyResults study;
  Section section;
  /// The stem of its files: the study's name, followed by its scale and variant where the report
  /// holds several plans of that name.
  std::string stem;

  std::string title() const;
  /// Its main settings, and how much of it is done.
  std::vector<std::string> preamble() const;
  /// Those that people read.
  std::vector<const Table*> shown_tables() const;
};

/// Analyses every study that `read_studies` finds in some output folders. Throws InputError if a
/// folder holds none.
std::vector<Chapter> make_report(const std::vector<Path>& folders);

std::string to_text(const std::vector<Chapter>& report);
Value to_value(const std::vector<Chapter>& report);

/// A PNG file in the report's folder.
struct Picture {
  std::string stem;  ///< Of its chapter.
  std::string file;
  std::string caption;
};

/// Draws the pictures of a report into the folder that holds its report.json.
using DrawPictures = std::function<std::vector<Picture>(const Path& json)>;

/// Writes report.html, report.md, report.json, runs.csv, and STEM.TABLE.csv, .md and .tex for each
/// table. The files of an earlier report that this one lacks are removed; no other file is. Unless
/// `is_forced`, it throws InputError and writes nothing if a user's file would be replaced.
void write_report(const std::vector<Chapter>& report, const Path& folder,
                  const DrawPictures& illustrate = {}, bool is_forced = false);

}  // namespace residua
