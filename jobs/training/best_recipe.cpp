#include "jobs/training/best_recipe.hpp"

#include <optional>

#include "io/result_file.hpp"
#include "jobs/training/stored_run.hpp"

namespace residua {
namespace {

/// The settings of the run that `out` or its checkpoint holds.
std::optional<Value> held_settings(const Path& out) {
  if (out.empty()) return std::nullopt;
  for (const Path& path : {checkpoint_beside(out), out}) {
    try {
      Value settings = stored_settings(open_result(path, ""));
      if (settings.find("train.method")) return settings;
    } catch (const InputError&) {
      continue;  // It is absent, or is refused later, with the reason.
    }
  }
  return std::nullopt;
}

}  // namespace

Value with_best_recipe(Value given, const Path& out) {
  const std::optional<Value> held = held_settings(out);
  if (held && !held->find("sizes") && !given.find("sizes")) given.set("sizes.auto", false);
  const Settings train = Settings(given).table("train");
  if (train.has("optimizer") || train.has("method")) return given;
  const bool is_laid_out = train.has("fork") || (train.has("warmup") && train.has("decay_steps"));
  if (held ? held->at("train.method") == Value("polish")
           : !is_laid_out && train.flag("physics", true)) {
    given.set("train.method", "polish");
  }
  return given;
}

}  // namespace residua
