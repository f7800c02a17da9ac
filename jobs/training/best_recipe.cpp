#include "jobs/training/best_recipe.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>

#include "jobs/training/job_reader.hpp"
#include "nets/architectures.hpp"
#include "pinn/gauss_newton/recipe.hpp"

namespace residua {
namespace {

/// Gauss-Newton's steps cost the cube of the weights, and beyond this too few fit any budget.
constexpr int64_t most_weights_for_gauss_newton = 3000;

bool names_a_large_model(const Value& given) {
  const Settings model = Settings(given).table("model");
  // The axes and fields add few weights, so any will do.
  return names_a_network(model) &&
         read_network(model, {{}, {}}, 1).layout().size() > most_weights_for_gauss_newton;
}

}  // namespace

bool names_gauss_newton(const Value& given) {
  return boost::iequals(Settings(given).table("train").text("method", ""), gauss_newton_name);
}

std::string best_method(const Value& given) {
  const Settings train = Settings(given).table("train");
  const bool is_laid_out =
      train.has("fork") || train.has("stop") || (train.has("warmup") && train.has("decay_steps"));
  if (train.has("optimizer") || is_laid_out || !train.flag("physics", true)) return "native";
  return names_a_large_model(given) ? "polish" : gauss_newton_name;
}

Value with_best_recipe(Value given) {
  if (!Settings(given).table("train").has("method")) given.set("train.method", best_method(given));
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
                              "train.curriculum", "train.checkpoint_seconds",
                              "train.from"};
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
