#include "jobs/study/study.hpp"

#include <algorithm>

#include "core/settings.hpp"
#include "io/digest.hpp"
#include "io/toml.hpp"
#include "jobs/ranking/ranking_study.hpp"
#include "jobs/shipped.hpp"
#include "jobs/study/leaves.hpp"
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

/// Lays a study's own settings over those that it extends.
Value extended(Value base, const Value& own) {
  // Each may stand at the top or in [grid], and the study's own replaces either.
  for (const std::string key : {"problem", "physics", "seeds"}) {
    if (own.find(key)) base.erase("grid." + key);
    if (own.find("grid." + key)) base.erase(key);
  }
  base.merge(own);
  return base;
}

std::string read_kind(const Settings& file, const Path& path) {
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
  return file.choice("kind", "", kinds);
}

/// `extenders` are the files that extend this one.
StudyFile read_file(const Path& path, const std::string& scale, std::vector<Path> extenders) {
  StudyFile study{.name = path.stem(),
                  .scale = scale,
                  .path = path,
                  .settings = read_settings_file(path, scale),
                  .paper_settings = read_settings_file(path, "paper")};
  const Settings file(study.settings);
  study.kind = read_kind(file, path);
  for (Value* settings : {&study.settings, &study.paper_settings}) {
    settings->erase("kind");
    settings->erase("extends");
  }
  if (!file.has("extends")) return study;

  const Path base = find_study(*file.raw("extends"));
  extenders.push_back(path);
  if (std::ranges::any_of(extenders,
                          [&](const Path& extender) { return equivalent(extender, base); })) {
    throw file.error("extends", "this study would extend itself", "name another study");
  }
  study.base = std::make_shared<StudyFile>(read_file(base, scale, std::move(extenders)));
  if (study.base->kind != study.kind) {
    throw file.error("extends", "`" + study.base->name + "` is of the kind " + study.base->kind,
                     "name a study of the kind " + study.kind);
  }
  study.settings = extended(study.base->settings, study.settings);
  study.paper_settings = extended(study.base->paper_settings, study.paper_settings);
  return study;
}

void plan_alone(const StudyFile& study, Plan& plan) {
  plan.begin_study(study.name, study.kind, study.scale);
  std::ranges::find(study_kinds, study.kind, &StudyKind::name)->plan(study, plan);
}

/// A digest of which cell holds which tasks.
std::string layout_of(const StudyRecord& study) {
  Digest digest;
  for (const auto& [cell, results] : study.observations) {
    digest.add(describe(cell));
    for (const auto& [role, id] : results) digest.add(role).add(id);
  }
  return digest.hex().substr(0, 20);
}

/// Takes the seeds out of `settings`, however they are named, and returns what was given.
Value::Array take_seeds(Value& settings) {
  Value::Array given;
  for (const char* key : {"seeds", "train.seed"}) {
    if (const Value* seeds = settings.find(key)) given.push_back(*seeds);
    settings.erase(key);
  }
  if (const Value* grid = settings.find("grid")) {
    Value::Table others;
    for (const auto& [key, values] : leaves_of(*grid)) {
      if (key == "seeds" || key == "train.seed") {
        given.push_back(values);
      } else {
        others.emplace_back(key, values);
      }
    }
    settings["grid"] = Value(others).written_at(grid->origin());
  }
  return given;
}

/// The layout that the study, which is open in the plan, would have with seed 0 alone.
std::string design_of(StudyFile study, const Plan& plan) {
  bool has_other_seeds = false;
  for (Value* settings : {&study.settings, &study.overrides}) {
    for (const Value& seeds : take_seeds(*settings)) {
      has_other_seeds = has_other_seeds || describe(seeds) != "[0]";
    }
  }
  if (!has_other_seeds) return layout_of(plan.studies().back());
  Plan unseeded(plan.solver_options());
  plan_alone(study, unseeded);
  return layout_of(unseeded.studies().back());
}

}  // namespace

StudyFile read_study(const Value& name, const std::string& scale, Value overrides) {
  StudyFile study = read_file(find_study(name), scale, {});
  study.overrides = std::move(overrides);
  return study;
}

void plan_study(const StudyFile& study, Plan& plan) {
  if (study.kind == suite_kind) {
    for (const StudyFile& part : parts_of(study)) plan_study(part, plan);
    return;
  }
  plan_alone(study, plan);
  plan.set_design(design_of(study, plan));
}

}  // namespace residua
