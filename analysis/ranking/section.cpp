#include "analysis/ranking/section.hpp"

#include <algorithm>
#include <format>

#include "analysis/ranking/accuracy.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "analysis/ranking/standings.hpp"
#include "core/error.hpp"

namespace residua {
namespace {

struct ExperimentSection {
  std::string name;
  Section (*make)(const StudyResults&);
};

const std::vector<ExperimentSection> experiment_sections = {
    {"accuracy", accuracy_section},       {"certificate", certificate_section},
    {"composition", composition_section}, {"controls", controls_section},
    {"objectives", objectives_section},   {"panels", panels_section},
    {"resolution", resolution_section},
};

Section tables_of(const StudyResults& study) {
  const Value* name = study.report.find("experiment");
  if (!name) {
    const bool has_truth = std::ranges::any_of(
        study.observations, [](const Observation& batch) { return batch.files.contains("truth"); });
    return has_truth ? accuracy_section(study) : list_standings(study);
  }
  const auto kind =
      std::ranges::find(experiment_sections, describe(*name), &ExperimentSection::name);
  if (kind == experiment_sections.end()) {
    throw InputError(
        {.cause = "the study `" + study.name + "` has the unknown experiment " + describe(*name),
         .remedy = "upgrade residua"});
  }
  return kind->make(study);
}

}  // namespace

Section ranking_section(const StudyResults& study) {
  Section section = tables_of(study);
  if (const Tally tally = tally_of(study); tally.done < tally.total()) {
    std::string note = std::format("Batches of cases: {}.", tally.sentence());
    if (tally.diverged > 0)
      note += " A batch has diverged if any of its cases could not be ranked.";
    for (Table& table : section.tables) table.notes.push_back(note);
  }
  for (const Observation& batch : study.observations) {
    const bool has_ranking = batch.files.contains("ranking");
    section.runs.push_back(run_row(batch, has_ranking ? "ranking" : batch.files.begin()->first));
  }
  return section;
}

}  // namespace residua
