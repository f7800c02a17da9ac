#include "jobs/study/study.hpp"

#include <algorithm>

#include "core/settings.hpp"
#include "io/toml.hpp"
#include "jobs/ranking/ranking_study.hpp"
#include "jobs/shipped.hpp"
#include "jobs/study/suite.hpp"
#include "jobs/study/training_study.hpp"

namespace residua {
namespace {

struct StudyKind {
  std::string name;
  /// Called with the study open in the plan.
  void (*plan)(const StudyFile&, Plan&);
};

const std::vector<StudyKind> study_kinds = {
    {"training", plan_training},
    {"ranking", plan_ranking},
};

/// A suite has no tasks or report of its own.
const std::string suite_kind = "suite";

}  // namespace

StudyFile read_study(const Value& name, const std::string& scale, Value overrides) {
  const Path path = find_study(name);
  Value settings = read_settings_file(path, scale);

  const Settings file(settings);
  std::vector<std::string> kinds = names_of(study_kinds);
  kinds.push_back(suite_kind);
  if (!file.has("kind") && file.has("equations")) {
    throw file.error("", "is a problem, not a study",
                     "train it with `residua train`, or write a study with kind = \"training\" "
                     "and problem = \"" +
                         path.filename().string() + "\"");
  }
  if (!file.has("kind")) {
    throw file.error("kind", "is missing",
                     "begin the file with kind = \"training\"; the kinds are " + join(kinds));
  }
  const std::string kind = file.choice("kind", "", kinds);
  settings.erase("kind");
  return {.name = path.stem(),
          .scale = scale,
          .path = path,
          .kind = kind,
          .settings = std::move(settings),
          .overrides = std::move(overrides)};
}

void plan_study(const StudyFile& study, Plan& plan) {
  if (study.kind == suite_kind) {
    for (const StudyFile& part : parts_of(study)) plan_study(part, plan);
    return;
  }
  plan.begin_study(study.name, study.kind, study.scale);
  std::ranges::find(study_kinds, study.kind, &StudyKind::name)->plan(study, plan);
}

}  // namespace residua
