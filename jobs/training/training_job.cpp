#include "jobs/training/training_job.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/sizes.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/job_reader.hpp"
#include "jobs/training/starting_run.hpp"
#include "pinn/channels.hpp"
#include "pinn/gauss_newton/budget.hpp"
#include "pinn/gauss_newton/starting_networks.hpp"

namespace residua {
namespace {

std::vector<int64_t> read_headline(const Problem& problem, const Settings& train) {
  const std::vector<std::string> scores = names_of(problem.scores);
  const std::vector<std::string> names = train.texts("headline", scores);
  if (names.empty()) throw train.error("headline", "names no score", "list any of " + join(scores));
  std::vector<int64_t> indices;
  for (const std::string& name : names) {
    indices.push_back(std::ranges::find(scores, name) - scores.begin());
    if (indices.back() == std::ssize(scores)) {
      throw train.error("headline", "`" + name + "` is not a score", suggest(name, scores));
    }
  }
  return indices;
}

/// ", 2 of 10 windows, Re in 5 stages", or as much of it as applies.
std::string describe_schedule(const Schedule& schedule) {
  std::string text;
  if (const Windows& windows = schedule.windows; windows.count > 1) {
    const bool is_whole = windows.trained == windows.count;
    text += std::format(", {}{} windows", is_whole ? "" : std::format("{} of ", windows.trained),
                        windows.count);
  }
  if (const Curriculum& curriculum = schedule.curriculum; curriculum.values.size() > 1) {
    text += std::format(", {} in {} stages", curriculum.parameter, curriculum.values.size());
  }
  return text;
}

/// Gauss-Newton's settings as a native run's, in which form all their keys can be checked.
Value as_native_run(Value given) {
  if (!names_gauss_newton(given)) return given;
  given.set("train.method", "native");
  given.erase("train.tolerance");
  return given;
}

/// A curriculum would lead away from the networks that a run starts from.
Value as_read(const Value& given) {
  Value read = with_optimizer_settings(given);
  if (read.find("train.from")) read.erase("train.curriculum");
  return read;
}

std::string describe_gauss_newton(const GaussNewtonRecipe& recipe, const Value& settings) {
  std::string text = gauss_newton_name;
  if (recipe.model) {
    text += std::format(" on {} {}x{}", describe(settings.at("model.kind")),
                        describe(settings.at("model.depth")), describe(settings.at("model.width")));
  }
  if (recipe.seconds) text += std::format(", for {:g} s", *recipe.seconds);
  if (recipe.steps) text += std::format(", for {} steps", *recipe.steps);
  if (!recipe.seconds && !recipe.steps)
    text += std::format(", to an error of {:g}", recipe.tolerance);
  return std::format("{}{}, seed {}", text, describe_schedule(recipe.schedule), recipe.seed);
}

std::string describe_fork(const Recipe& recipe) {
  if (recipe.fork == Recipe::half_time) {
    return recipe.warm_start ? " after a native start" : " from half time";
  }
  const bool repeats = recipe.warm_start && recipe.schedule.windows.trained > 1;
  return std::format(" from step {}{}", recipe.fork, repeats ? " of each window" : "");
}

}  // namespace

TrainingJob::TrainingJob(const Value& given, DataTables tables)
    : TrainingJob(as_read(given), std::move(tables), nullptr) {}

TrainingJob::TrainingJob(const Value& given, const TrainingJob& other)
    : TrainingJob(as_read(given), other.tables_, &other) {}

TrainingJob::TrainingJob(const Value& given, DataTables tables, const TrainingJob* other)
    : TrainingJob(given, Settings(without_start(as_native_run(given))), std::move(tables), other) {
  if (!given_.find("train.from")) return;
  const bool is_shared = other && other->start_ && other->given_.find("train.from") &&
                         other->start_->file == starting_file(given_);
  start_from(is_shared ? other->start_ : read_starting_run(given_));
}

TrainingJob::TrainingJob(Value given, const Settings& root, DataTables tables,
                         const TrainingJob* other)
    : given_(std::move(given)),
      tables_(std::move(tables)),
      problem_(other ? other->problem_ : read_problem(root, data_reader(tables_))),
      data_files_(other ? other->data_files_ : data_paths(root, tables_)),
      reference_(other ? other->reference_ : ReferenceJob(problem_, root)),
      recipe_(read_recipe(problem_, root)) {
  const bool is_gauss_newton = names_gauss_newton(given_);
  if (!other) require_trainable_derivatives(problem_, root);
  read_reporting(root.table("train"));
  if (!is_gauss_newton && root.table("train").has("tolerance")) {
    throw root.table("train").error("tolerance", "only Gauss-Newton stops at a tolerance",
                                    "remove it, or name no optimizer and no other method");
  }
  if (other) {
    settings_ = resolved_beside(root, other->settings_);
  } else {
    const bool estimates = !is_gauss_newton && root.table("model").flag("scale_inputs", true);
    read_sizes(problem_, root, estimates);
    root.refuse_unread();
    settings_ = root.resolved();
  }
  if (!is_gauss_newton) {
    passes_ = other && !other->passes_.empty() ? other->passes_ : pass_shapes(problem_);
    costs_ = step_costs(problem_, passes_, *recipe_, settings_);
    return;
  }

  // An optimizer's settings have been checked, but are no part of this run.
  const Settings own(given_);
  recipe_.reset();
  gauss_newton_ = read_gauss_newton_recipe(problem_, own);
  read_reporting(own.table("train"));
  settings_ = with_recipe(settings_, own.resolved());
  settings_.erase("weights");
  settings_.erase("sizes.residuals");
  for (Family& family : problem_.families) family.size = 1;
}

void TrainingJob::read_reporting(const Settings& train) {
  score_every_ =
      recipe_ || train.has("score_every")
          ? train.integer("score_every", recipe_ ? (recipe_->steps + 9) / 10 : 1, {.min = 1})
          : 0;
  headline_ = read_headline(problem_, train);
  checkpoint_seconds_ = train.number("checkpoint_seconds", 30, non_negative);
  train.leave_out("checkpoint_seconds");
}

void TrainingJob::start_from(std::shared_ptr<const StartingRun> run) {
  start_ = std::move(run);
  require_same_method_and_model(*start_, settings_);
  try {
    if (gauss_newton_) {
      gauss_newton_->start = std::make_shared<const StartingNetworks>(
          starting_networks(problem_, *gauss_newton_, start_->problem, start_->windows));
    } else {
      recipe_->start = starting_parameters(problem_, *recipe_, start_->problem, start_->windows);
    }
  } catch (const InputError& error) {
    Fault fault = error.fault();
    if (fault.place.empty()) fault.file = start_->file;
    throw InputError(std::move(fault));
  }
  if (const Value* file = given_.find("train.from")) settings_.set("train.from", *file);
  settings_.set("train.from_sha256", start_->digest);
}

TrainingJob TrainingJob::starting_from(const TrainingResult& run) const {
  Value given = without_start(given_);
  given.erase("train.curriculum");
  TrainingJob job(given, tables_);
  job.start_from(starting_run(run));
  return job;
}

TrainingJob TrainingJob::varied(Value given) const {
  TrainingJob job(without_start(std::move(given)), tables_);
  if (const Value* file = given_.find("train.from")) job.given_.set("train.from", *file);
  if (start_) job.start_from(start_);
  return job;
}

std::vector<Path> TrainingJob::input_files() const {
  std::vector<Path> files = reference_.inputs();
  if (start_ && !start_->file.empty()) files.push_back(start_->file);
  for (const Path& file : data_files_) {
    if (!file.empty()) files.push_back(file);
  }
  return files;
}

std::vector<std::string> TrainingJob::unused_keys() const {
  return gauss_newton_ ? keys_for_optimizers(given_) : std::vector<std::string>();
}

TrainingJob TrainingJob::prefix() const {
  // The resolved [train] pins the schedule, which by default would follow the number of steps.
  Value given = given_;
  given.merge(Value::Table{{"train", settings_.at("train")}});
  given.set("train.method", "native");
  given.erase("train.stop");
  // Stages are shares of the budget, which must then stay.
  given.set(recipe_->schedule.has_stages() ? "train.stop" : "train.steps", recipe_->fork);
  TrainingJob job(given, *this);
  if (start_ && !job.start_) job.start_from(start_);
  return job;
}

TrainingJob TrainingJob::stretched(int64_t steps) const {
  steps = std::max(steps, schedule().windows.trained);
  Value given = given_;
  given.set("train.steps", steps);
  if (gauss_newton_) return varied(given);
  const double factor = static_cast<double>(steps) / recipe_->steps;
  const auto scaled = [&](int64_t count, int64_t least) {
    return std::max<int64_t>(least, std::llround(factor * count));
  };
  const int64_t latest = recipe_->warm_start ? recipe_->schedule.first_step(1, steps) : steps;
  given.set("train.fork", std::min(scaled(recipe_->fork, 0), latest));
  given.set("train.warmup", scaled(recipe_->rates.warmup, 0));
  given.set("train.hold", scaled(recipe_->rates.hold, 0));
  given.set("train.decay_steps", factor * recipe_->rates.decay_steps);
  given.set("train.score_every", scaled(score_every_, 1));
  if (recipe_->stop) given.set("train.stop", scaled(*recipe_->stop, 1));
  return varied(given);
}

TrainingJob TrainingJob::reread(Value stored) const {
  // Stored paths are relative to a problem file that may have moved.
  if (const Value* data = stored.find("data")) {
    const std::vector<Settings> own = Settings(given_).tables("data");
    Value::Array entries = data->as<Value::Array>();
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i]["file"] = *own.at(i).raw("file");
    stored["data"] = std::move(entries);
  }
  // Its sizes have been estimated, and one that it does not list is 1.
  stored.set("sizes.auto", false);
  // The run that it started from may be gone, and counts by its checksum.
  TrainingJob job(without_start(stored), tables_);
  if (const Value* digest = stored.find("train.from_sha256")) {
    job.settings_.set("train.from_sha256", *digest);
  }
  return job;
}

double TrainingJob::cost(int64_t from_step) const {
  if (gauss_newton_) {
    // Most problems end well before the cap, and a step's work depends on how far it has grown.
    const double whole = steps() > 0 ? std::min(work_cap, 0.03 * steps()) : work_cap / 10;
    return gauss_newton_->seconds.value_or(whole);
  }
  // The method takes the steps after the fork, which may come again in every window.
  const int64_t windows = recipe_->warm_start ? schedule().windows.trained : 1;
  int64_t with_method = 0;
  for (int64_t w = 0; w < windows; ++w) {
    const int64_t first = schedule().first_step(w, recipe_->steps) + std::min(fork_step(), steps());
    const int64_t end = w + 1 < windows ? schedule().first_step(w + 1, recipe_->steps) : steps();
    with_method += std::max<int64_t>(0, std::min(end, steps()) - std::max(first, from_step));
  }
  const double scoring = reference_.available() ? costs_.score / score_every_ : 0;
  return (costs_.native + scoring) * (steps() - from_step) + costs_.method * with_method;
}

std::string TrainingJob::summary() const {
  if (gauss_newton_) return describe_gauss_newton(*gauss_newton_, settings_);
  const auto setting = [&](std::string_view key) { return describe(settings_.at(key)); };
  const std::string method = setting("train.method");
  const std::string budget =
      recipe_->seconds ? std::format("{:g} s of", *recipe_->seconds) : std::to_string(steps());
  return std::format("{} {}x{} in {}, {}, {}{}, {} steps of {} points{}{}, seed {}",
                     setting("model.kind"), setting("model.depth"), setting("model.width"),
                     setting("train.precision"), setting("train.optimizer"), method,
                     method == "native" ? "" : describe_fork(*recipe_), budget,
                     recipe_->batch.interior, recipe_->batch.causal ? ", causal" : "",
                     describe_schedule(recipe_->schedule), recipe_->seed);
}

std::string TrainingJob::sizes() const {
  std::vector<std::string> parts;
  for (const char* kind : {"outputs", "residuals"}) {
    const Value* table = settings_.find(std::format("sizes.{}", kind));
    if (!table) continue;
    for (const auto& [name, size] : table->as<Value::Table>()) {
      if (size.number() == 1) continue;
      parts.push_back(std::format("{}.{} = {:g}", kind, name, size.number()));
    }
  }
  return join(parts);
}

}  // namespace residua
