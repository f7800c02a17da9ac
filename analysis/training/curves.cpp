#include "analysis/training/curves.hpp"

#include <algorithm>
#include <cmath>

namespace residua {
namespace {

/// The seeds' geometric mean and extremes at one of `count` milestones. Stretched runs differ in
/// length, so milestones are matched by number, and the last ones with each other.
Estimate across_seeds(const SeedRuns& runs, const std::string& name, std::size_t milestone,
                      std::size_t count) {
  double logarithms = 0;
  Estimate found;
  for (const ObservedRun* run : runs) {
    const std::vector<double>& series = run->history.at(name);
    const double figure = milestone + 1 == count ? series.back() : series.at(milestone);
    logarithms += std::log(figure);
    found.low = std::fmin(found.low, figure);
    found.high = std::fmax(found.high, figure);
  }
  found.value = std::exp(logarithms / static_cast<double>(runs.size()));
  return found;
}

void add_curve(Table& table, const Point& panel, const std::string& name, const SeedRuns& runs) {
  SeedRuns scored = runs;
  std::erase_if(scored, [](const ObservedRun* run) {
    return run->series("rel_l2").empty() || run->series("seconds").empty();
  });
  if (scored.empty()) {
    auto& row = table.rows.emplace_back(labels(panel, {name}));
    row.insert(row.end(), {"", "", with_shortfall({undefined, Digits::scientific}, runs)});
    return;
  }
  std::size_t count = scored.front()->series("rel_l2").size();
  for (const ObservedRun* run : scored) count = std::min(count, run->series("rel_l2").size());
  for (std::size_t k = 0; k < count; ++k) {
    auto& row = table.rows.emplace_back(labels(panel, {name}));
    row.emplace_back(std::round(across_seeds(scored, "step", k, count).value), Digits::whole);
    row.emplace_back(across_seeds(scored, "seconds", k, count).value, Digits::general);
    row.push_back(
        with_shortfall({across_seeds(scored, "rel_l2", k, count), Digits::scientific}, runs));
  }
}

}  // namespace

Table curve_table(const TrainingRuns& runs, const AxisNames& shown, const AxisNames& curves) {
  AxisNames panels = shown;
  for (const std::string& axis : curves) std::erase(panels, axis);
  Table table{.name = "curves",
              .title = "Rel-L2 at each milestone: geometric mean over seeds [least, greatest]",
              .header = joined(panels, {"curve", "step", "seconds", "rel-L2"}),
              .label_columns = panels.size() + 1,
              .is_data = true};
  for (const Point& panel : runs.points(panels)) {
    for (const Point& curve : runs.points(curves)) {
      const SeedRuns cell = runs.at(panels, panel, curves, curve);
      const std::string name = curves.empty() ? "rel-L2" : name_of(curves, curve);
      add_curve(table, panel, name, cell);
      if (!runs.has_beside(*cell.front(), "stretched")) continue;
      SeedRuns stretched;
      for (const ObservedRun* run : cell) stretched.push_back(&runs.beside(*run, "stretched"));
      add_curve(table, panel, "stretched to " + name, stretched);
    }
  }
  return table;
}

}  // namespace residua
