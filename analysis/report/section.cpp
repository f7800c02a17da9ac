#include "analysis/report/section.hpp"

#include <algorithm>

#include "analysis/ranking/section.hpp"
#include "analysis/training/section.hpp"
#include "core/error.hpp"

namespace residua {
namespace {

struct SectionKind {
  std::string name;  ///< The study's kind.
  Section (*make)(const StudyResults&);
};

const std::vector<SectionKind> section_kinds = {
    {"training", training_section},
    {"ranking", ranking_section},
};

}  // namespace

std::string status_of(const Observation& observation) {
  return observation.state == TaskState::pending ? "missing" : describe(observation.state);
}

Value run_row(const Observation& observation, const std::string& role) {
  Value row = observation.cell;
  row["status"] = status_of(observation);
  row["task"] = observation.files.at(role).stem().string();
  row["cause"] = observation.cause;
  return row;
}

Section section_for(const StudyResults& study) {
  const auto kind = std::ranges::find(section_kinds, study.kind, &SectionKind::name);
  if (kind == section_kinds.end()) {
    throw InputError(
        {.cause = "the study `" + study.name + "` is of the unknown kind " + study.kind,
         .remedy = "upgrade residua"});
  }
  return kind->make(study);
}

}  // namespace residua
