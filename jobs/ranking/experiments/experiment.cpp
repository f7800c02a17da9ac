#include "jobs/ranking/experiments/experiment.hpp"

#include <array>

#include "jobs/ranking/experiments/accuracy.hpp"
#include "jobs/ranking/experiments/certificate.hpp"
#include "jobs/ranking/experiments/composition.hpp"
#include "jobs/ranking/experiments/controls.hpp"
#include "jobs/ranking/experiments/objectives.hpp"
#include "jobs/ranking/experiments/panels.hpp"
#include "jobs/ranking/experiments/resolution.hpp"

namespace residua {
namespace {

struct ExperimentKind {
  std::string_view name;
  /// Is given the whole study's settings.
  std::unique_ptr<Experiment> (*read)(const Settings&);
};

// A new Experiment has a row here, and a section in analysis/ranking/experiments/ with a row in
// analysis/ranking/section.cpp. Only `accuracy` acts on `refine`, `baselines` and `proxy_errors`.
constexpr std::array experiment_kinds = {
    ExperimentKind{"accuracy", read_accuracy},
    ExperimentKind{"certificate", read_certificate},
    ExperimentKind{"composition", read_composition},
    ExperimentKind{"controls", read_controls},
    ExperimentKind{"objectives", read_objectives},
    ExperimentKind{"panels", read_panels},
    ExperimentKind{"resolution", read_resolution},
};

}  // namespace

Value StudyLibrary::cell_of(const CaseBatch& batch) const {
  return Value::Table{
      {"library", library.name},     {"first_case", batch.range.first},
      {"cases", batch.range.count},  {"physics", source->attributes().at("physics")},
      {"stratum", batch.stratum},    {"shifted", batch.is_shifted},
      {"network", source->network()}};
}

std::unique_ptr<Experiment> read_experiment(const Settings& study) {
  read_accuracy(study);  // Its keys are allowed in any study, which may extend an accuracy study.
  return choose_row(study, "experiment", "accuracy", experiment_kinds).read(study);
}

}  // namespace residua
