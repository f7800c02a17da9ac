#include "analysis/report/paper_figures.hpp"

#include <algorithm>
#include <format>

#include "analysis/report/published.hpp"

namespace residua {
namespace {

/// Without the labels that are true of the whole study, and so in no row.
PublishedFigure narrowed(PublishedFigure figure, const StudyResults& study) {
  for (const auto& [axis, value] : study.observations.at(0).cell.as<Value::Table>()) {
    const auto agrees = [&](const Observation& other) {
      const auto& cell = other.cell.as<Value::Table>();
      return std::ranges::count(cell, std::pair(axis, value)) > 0;
    };
    if (value.is<std::string>() && std::ranges::all_of(study.observations, agrees)) {
      std::erase(figure.row, describe(value));
    }
  }
  return figure;
}

bool has_labels(const std::vector<Entry>& row, const Table& table, const PublishedFigure& figure) {
  const auto labels = std::span(row).first(table.label_columns);
  return std::ranges::all_of(figure.row, [&](const std::string& label) {
    return std::ranges::count(labels, label, &Entry::text) > 0;
  });
}

/// Our counterpart, unless this scale or a flag left it out.
std::optional<Entry> find_ours(const PublishedFigure& figure, const std::vector<Table>& tables) {
  const auto table = std::ranges::find(tables, figure.table, &Table::name);
  if (table == tables.end()) return {};
  const auto row = std::ranges::find_if(
      table->rows, [&](const auto& entries) { return has_labels(entries, *table, figure); });
  const auto entry_under = [&](const std::string& heading) -> std::optional<Entry> {
    const std::size_t column = std::ranges::find(table->header, heading) - table->header.begin();
    if (row == table->rows.end() || column >= row->size()) return {};
    return (*row)[column];
  };
  std::optional<Entry> ours = entry_under(figure.column);
  if (!ours) return {};
  if (!ours->seeds.empty() && !ours->text.ends_with('}')) ours->text += " {" + ours->seeds + "}";
  if (const auto whole = entry_under(figure.out_of)) {
    ours->text += " of " + whole->text;
    if (ours->remark.empty()) ours->remark = whole->remark;
  }
  return ours;
}

}  // namespace

Table paper_table(const StudyResults& study, const std::vector<Table>& tables) {
  Table table{.name = "paper",
              .title = std::format("Our figures at {} scale, beside the paper's", study.scale),
              .header = {"figure", "ours", "the paper"}};
  const auto published = std::ranges::find(published_studies(), study.name, &PublishedStudy::name);
  if (published == published_studies().end()) return table;
  for (const PublishedFigure& figure : published->figures) {
    table.rows.push_back({figure.name,
                          find_ours(narrowed(figure, study), tables).value_or("not run"),
                          figure.value});
  }
  table.notes = {published->source + " Brackets hold 95% intervals, and braces single seeds."};
  if (const Tally tally = tally_of(study); tally.done < tally.total()) {
    table.notes.push_back(tally.sentence() + ".");
  }
  return table;
}

}  // namespace residua
