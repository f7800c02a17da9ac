#pragma once

#include <memory>
#include <string>

#include "core/value.hpp"
#include "io/files.hpp"
#include "jobs/study/plan.hpp"

namespace residua {

/// A study as its user gave it.
struct StudyFile {
  std::string name{};
  std::string scale{};
  Path path{};
  std::string kind{};
  /// The file at that scale, without `kind`.
  Value settings = Value::Table{};
  /// The flags, which win over everything in `settings`.
  Value overrides = Value::Table{};
  /// `settings` at paper scale, against which a smaller study says what it leaves out.
  Value paper_settings = Value::Table{};
  /// The study that it `extends`, if any, over whose settings both of those are laid.
  std::shared_ptr<const StudyFile> base{};
};

/// Reads the study that `name` means: a file, or a shipped name. Throws InputError.
StudyFile read_study(const Value& name, const std::string& scale, Value overrides);

/// Checks a study completely and adds its tasks to the plan. Throws InputError.
void plan_study(const StudyFile& study, Plan& plan);

}  // namespace residua
