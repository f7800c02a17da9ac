#include "analysis/report/report.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <sstream>

#include "analysis/report/paper_figures.hpp"
#include "core/error.hpp"

namespace residua {
namespace {

/// A user's axis may have the name of one of our columns.
void rename_clashing_axes(Table& table) {
  for (auto label = table.header.begin(); label != table.header.begin() + table.label_columns;
       ++label) {
    if (std::find(label + 1, table.header.end(), *label) != table.header.end()) *label += " (axis)";
  }
}

}  // namespace

std::string Chapter::title() const {
  return std::format("{}: {} study at {} scale (variant {})", study.name, study.kind, study.scale,
                     study.variant);
}

std::vector<std::string> Chapter::preamble() const {
  std::vector<std::string> lines;
  std::istringstream summary(study.summary);
  for (std::string line; std::getline(summary, line);) lines.push_back(line);
  lines.push_back(tally_of(study).sentence());
  if (study.scale == "smoke") {
    lines.emplace_back("Smoke scale proves the plumbing; its figures mean little");
  }
  return lines;
}

std::vector<const Table*> Chapter::shown_tables() const {
  std::vector<const Table*> shown;
  for (const Table& table : section.tables) {
    if (!table.is_data) shown.push_back(&table);
  }
  return shown;
}

std::vector<Chapter> make_report(const std::vector<Path>& folders) {
  std::vector<StudyResults> studies = read_studies(folders);
  std::multiset<std::string> stems;
  for (const StudyResults& study : studies) stems.insert(file_stem(study.name));
  std::vector<Chapter> report;
  for (StudyResults& study : studies) {
    std::string stem = file_stem(study.name);
    if (stems.count(stem) > 1) stem += "-" + file_stem(study.scale) + "-" + study.variant;
    // Two folders may give the same tasks to different cells.
    while (std::ranges::count(report, stem, &Chapter::stem) > 0) stem += "-other";
    Section section = section_for(study);
    if (Table paper = paper_table(study, section.tables); !paper.rows.empty()) {
      section.tables.insert(section.tables.begin(), std::move(paper));
    }
    std::ranges::for_each(section.tables, rename_clashing_axes);
    report.push_back({std::move(study), std::move(section), std::move(stem)});
  }
  return report;
}

std::string to_text(const std::vector<Chapter>& report) {
  std::vector<std::string> parts;
  for (const Chapter& chapter : report) {
    parts.push_back(wrapped("== " + chapter.title()) +
                    wrapped(join(chapter.preamble(), "\n"), "  "));
    for (const Table* table : chapter.shown_tables()) parts.push_back(to_text(*table));
  }
  return join(parts, "\n");
}

Value to_value(const std::vector<Chapter>& report) {
  Value::Array studies;
  for (const auto& [study, section, stem] : report) {
    const Tally tally = tally_of(study);
    Value tables = Value::Table{};
    Value labels = Value::Table{};
    for (const Table& table : section.tables) {
      tables[table.name] = to_value(table);
      labels[table.name] =
          Value::Array(table.header.begin(), table.header.begin() + table.label_columns);
    }
    studies.emplace_back(Value::Table{{"name", study.name},
                                      {"kind", study.kind},
                                      {"scale", study.scale},
                                      {"variant", study.variant},
                                      {"stem", stem},
                                      {"done", tally.done},
                                      {"diverged", tally.diverged},
                                      {"failed", tally.failed},
                                      {"missing", tally.missing},
                                      {"report", study.report},
                                      {"labels", std::move(labels)},
                                      {"tables", std::move(tables)}});
  }
  return Value::Table{{"studies", std::move(studies)}};
}

}  // namespace residua
