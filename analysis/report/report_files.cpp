// The part of a report that is written to its folder.
#include <algorithm>
#include <format>

#include "analysis/report/html.hpp"
#include "analysis/report/latex.hpp"
#include "analysis/report/report.hpp"
#include "io/json.hpp"
#include "io/output_path.hpp"

namespace residua {
namespace {

std::string to_markdown(const std::vector<Chapter>& report, const std::vector<Picture>& pictures) {
  std::string text = "# Report\n";
  for (const Chapter& chapter : report) {
    text += "\n## " + markdown_text(chapter.title()) + "\n\n";
    for (const std::string& line : chapter.preamble()) text += "- " + markdown_text(line) + "\n";
    for (const Table* table : chapter.shown_tables()) text += "\n" + to_markdown(*table);
    for (const auto& [stem, file, caption] : pictures) {
      if (stem == chapter.stem) text += std::format("\n![{}]({})\n", markdown_text(caption), file);
    }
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

/// The table with notes on its study, for a file of its own.
Table standing_alone(Table table, const StudyResults& study) {
  table.notes.push_back(
      std::format("From {} at {} scale: {}.", study.name, study.scale, tally_of(study).sentence()));
  return table;
}

}  // namespace

void write_report(const std::vector<Chapter>& report, const Path& folder,
                  const DrawPictures& illustrate, bool is_forced) {
  FolderOutput out({.path = folder, .kind = "report", .is_forced = is_forced});
  const auto write = [&](const std::string& name, const std::string& text) {
    write_text(out.drafts() / name, text);
  };
  write("runs.csv", to_csv(runs_of(report)));
  write("report.json", to_json(to_value(report)) + "\n");
  for (const Chapter& chapter : report) {
    for (const Table& table : chapter.section.tables) {
      const std::string stem = chapter.stem + "." + file_stem(table.name);
      write(stem + ".csv", to_csv(table));
      if (table.is_data) continue;
      const Table alone = standing_alone(table, chapter.study);
      write(stem + ".md", to_markdown(alone));
      write(stem + ".tex", to_latex(alone));
    }
  }

  out.refuse_early();
  std::vector<Picture> pictures;
  if (illustrate) pictures = illustrate(out.drafts() / "report.json");
  write("report.md", to_markdown(report, pictures));
  write("report.html", to_html(report, pictures, out.drafts()));
  out.commit();
}

}  // namespace residua
