#include "jobs/training/best_recipe.hpp"

#include <optional>

#include "io/result_file.hpp"
#include "jobs/training/stored_run.hpp"

namespace residua {
namespace {

std::optional<bool> holds_a_polish(const Path& out) {
  if (out.empty()) return std::nullopt;
  for (const Path& path : {checkpoint_beside(out), out}) {
    try {
      const Value settings = stored_settings(open_result(path, ""));
      if (const Value* method = settings.find("train.method")) return *method == Value("polish");
    } catch (const InputError&) {
      continue;  // It is absent, or is refused later, with the reason.
    }
  }
  return std::nullopt;
}

}  // namespace

Value with_best_recipe(Value given, const Path& out) {
  const Settings train = Settings(given).table("train");
  if (train.has("optimizer") || train.has("method")) return given;
  const bool is_laid_out = train.has("fork") || (train.has("warmup") && train.has("decay_steps"));
  if (holds_a_polish(out).value_or(!is_laid_out && train.flag("physics", true))) {
    given.set("train.method", "polish");
  }
  return given;
}

}  // namespace residua
