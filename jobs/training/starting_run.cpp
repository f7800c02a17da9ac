#include "jobs/training/starting_run.hpp"

#include <format>

#include "io/digest.hpp"
#include "io/toml.hpp"
#include "jobs/identity.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/run_file.hpp"
#include "pinn/gauss_newton/window_network.hpp"

namespace residua {

std::shared_ptr<const StartingRun> starting_run(const TrainingResult& run, const Path& file) {
  const TrainedModel model(run);
  Digest digest;
  // Its domain, guesses and sizes give the parameters their meaning.
  for (const char* table : {"domain", "parameters", "sizes"}) {
    if (const Value* value = run.settings.find(table)) digest.add(canonical_digest(*value));
  }
  const State networks = describe_windows(model.windows());
  for (const auto& [name, entry] : networks.entries()) digest.add(name).add(entry);
  return std::make_shared<const StartingRun>(StartingRun{.file = file,
                                                         .settings = run.settings,
                                                         .problem = model.problem(),
                                                         .windows = model.windows(),
                                                         .digest = digest.hex()});
}

Path starting_file(const Value& given) {
  const Settings train = Settings(given).table("train");
  const Value& name = *train.raw("from");
  if (!name.is<std::string>() || name.as<std::string>().empty()) {
    throw train.error("from", "this is no path", "name a file that `residua train --out` wrote");
  }
  return path_in(name);
}

std::shared_ptr<const StartingRun> read_starting_run(const Value& given) {
  const Settings train = Settings(given).table("train");
  const Path file = starting_file(given);
  if (std::error_code absent; !exists(file, absent)) {
    throw train.error("from", "there is no file " + file.string(),
                      "name a file that `residua train --out` wrote");
  }
  auto run = starting_run(read_run(file), file);
  if (train.text("from_sha256", run->digest) != run->digest) {
    throw train.error(
        "from_sha256",
        std::format("the networks in {} have the checksum {}", file.string(), run->digest),
        "restore the file, or remove this key");
  }
  return run;
}

void require_same_method_and_model(const StartingRun& run, const Value& settings) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return InputError({.file = run.file,
                       .cause = "training cannot start from this run: " + cause,
                       .remedy = remedy + ", or train without --from"});
  };
  if (names_gauss_newton(run.settings) && !names_gauss_newton(settings)) {
    throw refuse("the default solver made its networks, which an optimizer does not train",
                 "name no optimizer and no method");
  }
  if (!names_gauss_newton(run.settings) && names_gauss_newton(settings)) {
    throw refuse("an optimizer trained it",
                 "add --optimizer " + describe(run.settings.at("train.optimizer")));
  }
  std::vector<std::string> keys = Settings(run.settings).table("model").keys();
  for (std::string& key : keys) key.insert(0, "model.");
  if (settings.find("model.kind") && !run.settings.find("model.kind")) {
    throw refuse("it chose its own network", "remove [model]");
  }
  if (!names_gauss_newton(settings)) keys.emplace_back("train.windows");
  for (const std::string& key : keys) {
    const Value* then = run.settings.find(key);
    const Value* now = settings.find(key);
    if (!then || (now && canonical(*then) == canonical(*now))) continue;
    throw refuse(std::format("its {} is {}, and this one's {}", key, describe(*then),
                             now ? describe(*now) : "not set"),
                 std::format("add --set {}={}", key, describe(*then)));
  }
}

Value without_start(Value settings) {
  settings.erase("train.from");
  settings.erase("train.from_sha256");
  return settings;
}

}  // namespace residua
