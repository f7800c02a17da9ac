#include "analysis/report.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <sstream>

#include "core/error.hpp"

namespace residua {
namespace {

Tally tally_of(const StudyResults& study) {
  Tally tally;
  for (const Observation& observation : study.observations) tally.add(observation.state);
  return tally;
}

std::string title_of(const StudyResults& study) {
  return std::format("{}: {} study at {} scale (variant {})", study.name, study.kind, study.scale,
                     study.variant);
}

std::string preamble_of(const StudyResults& study) {
  const Tally tally = tally_of(study);
  std::string text =
      std::format("{}\n{} of {} results are done", study.summary, tally.done, tally.total());
  if (tally.done < tally.total()) text += "; " + tally.shortfall();
  if (study.scale == "smoke") text += "\nSmoke scale proves the plumbing; its figures mean little";
  return text;
}

std::string to_markdown(const std::vector<Chapter>& report) {
  std::string text = "# Report\n";
  for (const Chapter& chapter : report) {
    text += "\n## " + markdown_text(title_of(chapter.study)) + "\n\n";
    std::istringstream lines(preamble_of(chapter.study));
    for (std::string line; std::getline(lines, line);) text += "- " + markdown_text(line) + "\n";
    for (const Table& table : chapter.section.tables) text += "\n" + to_markdown(table);
  }
  return text;
}

/// Every chapter's runs, under the columns that any of them has.
Table runs_of(const std::vector<Chapter>& report) {
  Table table{.header = {"study", "scale", "variant"}};
  for (const Chapter& chapter : report) {
    for (const Value& run : chapter.section.runs) {
      std::vector<Entry> row{chapter.study.name, chapter.study.scale, chapter.study.variant};
      for (const auto& [name, value] : run.as<Value::Table>()) {
        const std::size_t column = std::ranges::find(table.header, name) - table.header.begin();
        if (column == table.header.size()) table.header.push_back(name);
        row.resize(table.header.size());
        row[column] = Entry(value);
      }
      table.rows.push_back(std::move(row));
    }
  }
  return table;
}

}  // namespace

std::vector<Chapter> make_report(const Path& folder) {
  std::vector<StudyResults> studies = read_studies(folder);
  std::multiset<std::string> stems;
  for (const StudyResults& study : studies) stems.insert(file_stem(study.name));
  std::vector<Chapter> report;
  for (StudyResults& study : studies) {
    std::string stem = file_stem(study.name);
    if (stems.count(stem) > 1) stem += "-" + file_stem(study.scale) + "-" + study.variant;
    Section section = section_for(study);
    report.push_back({std::move(study), std::move(section), std::move(stem)});
  }
  return report;
}

std::string to_text(const std::vector<Chapter>& report) {
  std::vector<std::string> parts;
  for (const Chapter& chapter : report) {
    parts.push_back(wrapped("== " + title_of(chapter.study)) +
                    wrapped(preamble_of(chapter.study), "  "));
    for (const Table& table : chapter.section.tables) parts.push_back(to_text(table));
  }
  return join(parts, "\n");
}

Value to_value(const std::vector<Chapter>& report) {
  Value::Array studies;
  for (const auto& [study, section, stem] : report) {
    const Tally tally = tally_of(study);
    Value tables = Value::Table{};
    for (const Table& table : section.tables) tables[table.name] = to_value(table);
    studies.emplace_back(Value::Table{{"name", study.name},
                                      {"kind", study.kind},
                                      {"scale", study.scale},
                                      {"variant", study.variant},
                                      {"done", tally.done},
                                      {"diverged", tally.diverged},
                                      {"failed", tally.failed},
                                      {"missing", tally.missing},
                                      {"tables", std::move(tables)}});
  }
  return Value::Table{{"studies", std::move(studies)}};
}

void write_report(const std::vector<Chapter>& report, const Path& folder) {
  std::vector<std::string> written;
  const auto write = [&](const std::string& name, const std::string& text) {
    write_text(folder / name, text);
    written.push_back(name);
  };
  write("report.md", to_markdown(report));
  write("runs.csv", to_csv(runs_of(report)));
  for (const Chapter& chapter : report) {
    for (const Table& table : chapter.section.tables) {
      const std::string stem = chapter.stem + "." + file_stem(table.name);
      write(stem + ".csv", to_csv(table));
      write(stem + ".md", to_markdown(table));
    }
  }

  const Path listing = folder / ".written";
  std::istringstream earlier(exists(listing) ? read_text(listing) : "");
  for (std::string name; std::getline(earlier, name);) {
    const Path stale = folder / Path(name).filename();
    if (std::ranges::find(written, name) == written.end() && is_regular_file(stale)) remove(stale);
  }
  write_text(listing, join(written, "\n") + "\n");
}

}  // namespace residua
