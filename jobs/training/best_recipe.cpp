#include "jobs/training/best_recipe.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>

#include "jobs/training/job_reader.hpp"
#include "pinn/gauss_newton/recipe.hpp"

namespace residua {

bool names_gauss_newton(const Value& given) {
  return boost::iequals(Settings(given).table("train").text("method", ""), gauss_newton_name);
}

Value with_best_recipe(Value given) {
  const Settings train = Settings(given).table("train");
  if (!train.has("method")) {
    const bool is_laid_out =
        train.has("fork") || train.has("stop") || (train.has("warmup") && train.has("decay_steps"));
    const bool is_native = train.has("optimizer") || is_laid_out || !train.flag("physics", true);
    given.set("train.method", is_native ? "native" : gauss_newton_name);
  }
  return with_optimizer_settings(std::move(given));
}

Value with_optimizer_settings(Value given) {
  constexpr const char* name = "for_optimizers";
  if (!given.find(name)) return given;
  Settings(given).table(name);  // Refuses what is no table.
  Value beneath = given.at(name);
  given.erase(name);
  if (names_gauss_newton(given)) return given;
  beneath.merge(given);
  return beneath.written_at(given.origin());
}

bool is_for_optimizers(std::string_view key) {
  constexpr std::array shared{"train.method",     "train.steps",
                              "train.time",       "train.seed",
                              "train.tolerance",  "train.windows",
                              "train.headline",   "train.score_every",
                              "train.curriculum", "train.checkpoint_seconds"};
  const std::string_view table = key.substr(0, key.find('.'));
  if (table == "train") {
    return key != table &&
           std::ranges::none_of(shared, [&](const char* own) { return key.starts_with(own); });
  }
  if (table == "weights" || key.starts_with("sizes.residuals")) return true;
  return table != "model" && table != "windows" && !is_problem_table(table);
}

std::vector<std::string> keys_for_optimizers(const Value& given) {
  const Settings root(given);
  std::vector<std::string> keys;
  for (const std::string& key : root.table("train").keys()) {
    if (is_for_optimizers("train." + key)) keys.push_back("train." + key);
  }
  for (const std::string& table : root.keys()) {
    if (is_for_optimizers(table)) keys.push_back("[" + table + "]");
  }
  return keys;
}

}  // namespace residua
