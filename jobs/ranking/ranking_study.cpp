#include "jobs/ranking/ranking_study.hpp"

#include <algorithm>
#include <set>

#include "io/toml.hpp"
#include "jobs/ranking/experiments/accuracy.hpp"
#include "jobs/ranking/rank.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "jobs/study/study_summary.hpp"

namespace residua {
namespace {

/// Cuts cases into those of one task each.
class Batching {
 public:
  explicit Batching(const Settings& study)
      : size_(study.integer("cases_per_task", 64, {.min = 1, .max = 1e9})) {}

  std::vector<CaseBatch> cut(const std::vector<CaseBatch>& wholes) const {
    std::vector<CaseBatch> parts;
    for (const CaseBatch& whole : wholes) {
      for (int64_t first = whole.range.first; first < whole.range.end(); first += size_) {
        parts.emplace_back(whole).range = {.first = first,
                                           .count = std::min(size_, whole.range.end() - first)};
      }
    }
    return parts;
  }

 private:
  int64_t size_;
};

void plan_given_libraries(const Settings& study, Plan& plan) {
  const RankOptions options = read_rank_options(study);
  const Batching batching(study);
  const std::vector<std::string> names = study.texts("libraries", {});
  if (names.empty()) throw study.error("libraries", "is empty", "list at least one");
  if (std::set(names.begin(), names.end()).size() < names.size()) {
    throw study.error("libraries", "lists an entry twice", "list each once");
  }
  study.refuse_unread();

  int64_t cases = 0;
  for (const std::string& name : names) {
    const Path path = path_in(Value(name).written_at(study.raw("libraries")->origin()));
    const LibraryFile file(path);
    check_cases(file, file.all_cases(), options);
    cases += file.all_cases().count;
    for (const CaseBatch& batch : batching.cut({{.range = file.all_cases()}})) {
      const auto [first, count] = batch.range;
      plan.report(Value::Table{{"library", name}, {"first_case", first}, {"cases", count}},
                  {{"ranking", plan.add(ranking_task(name, file, batch.range, options))}});
    }
  }
  plan.describe_study(
      std::format("{}: {} cases in all, {}", join(names), cases, describe_method(options)));
}

/// One cell of the grid, read and checked.
struct LibraryCell {
  LibraryCell(const Settings& settings, const std::vector<int64_t>& seeds)
      : sources(read_sources(settings, seeds)),
        experiment(read_experiment(settings)),
        options(read_rank_options(settings)),
        batching(settings),
        report(experiment->report()) {
    settings.raw("libraries");  // So that a misspelling of it is recognised.
    settings.refuse_unread();
    report["experiment"] = settings.resolved().at("experiment");
  }

  std::string summary() const {
    return std::format("{}; {}", sources.front()->summary(), describe_method(options));
  }

  LibrarySources sources;
  std::unique_ptr<Experiment> experiment;
  RankOptions options;
  Batching batching;
  Value report;
};

/// A study of several physics may hold the table of each, and of those that a flag has left out.
Value settings_of(const StudyFile& study, const Grid& grid, const Value::Table& cell) {
  Value given = grid.settings_of(cell, Value(Value::Table{}).written_at(study.settings.origin()));
  given["physics"] = cell.front().second;
  const std::vector<std::string> known = trainable_physics();
  const std::string physics = Settings(given).choice("physics", "", known);
  if (grid.axes.front().values.size() > 1 || study.paper_settings.find("grid.physics") ||
      (study.base && study.base->settings.find("grid.physics"))) {
    for (const std::string& other : known) {
      if (other != physics) given.erase(other);
    }
  }
  return given;
}

/// What tells a cell's libraries from the others, beyond their physics and network: ", train.lr 1".
std::string distinction_of(const Grid& grid, const Value::Table& cell) {
  std::string text;
  for (std::size_t i = 1; i < cell.size(); ++i) {
    const auto& [axis, value] = cell[i];
    if (grid.axes[i].values.size() == 1 || axis == "operator.kind") continue;
    text += std::format(", {} {}", axis, describe(value));
  }
  return text;
}

/// How the study falls short of its paper scale, if its file gives it another size there.
std::vector<std::string> shortfall_of(StudyFile study, const Grid& grid) {
  if (study.paper_settings == study.settings) return {};
  study.settings = study.paper_settings;
  try {
    const Grid full = read_ranking_grid(study);
    const std::string omitted = describe_omissions(grid, full);
    const LibraryCell first(Settings(settings_of(study, full, full.cells().front())), full.seeds);
    return {"left out of the paper scale: " + (omitted.empty() ? "no cell or seed" : omitted),
            "first library at paper scale: " + first.summary()};
  } catch (const InputError&) {
    return {};  // Its faults are reported when that scale is asked for.
  }
}

void plan_made_libraries(const StudyFile& study, Plan& plan) {
  const Grid grid = read_ranking_grid(study);
  std::vector<std::string> lines = {"one library of each kind for each of the seeds " +
                                    describe(Value::array_of(grid.seeds))};
  std::optional<Value> report;
  std::string experiment;
  for (const Value::Table& coordinates : grid.cells()) {
    const Settings settings(settings_of(study, grid, coordinates));
    const LibraryCell cell(settings, grid.seeds);
    if (report && cell.report != *report) {
      throw settings.error("grid", "its cells differ in what they measure, but share one report",
                           "set `experiment`, its keys, `refine` and `baselines` for all cells");
    }
    report = cell.report;
    experiment = cell.experiment->summary();
    const std::string distinction = distinction_of(grid, coordinates);
    lines.push_back(
        std::format("{}{}: {}", describe(coordinates.front().second), distinction, cell.summary()));
    for (const auto& source : cell.sources) {
      StudyLibrary subject{.source = source,
                           .library = source->plan_library(plan),
                           .anchor = cell.options.anchor.value_or(anchors.front())};
      subject.library.name += distinction;
      subject.batches = cell.batching.cut(subject.library.strata);
      cell.experiment->plan(subject, plan);
    }
  }
  if (!experiment.empty()) lines.push_back(experiment);
  for (std::string& line : shortfall_of(study, grid)) lines.push_back(std::move(line));
  plan.describe_study(join(lines, "\n"), *report);
}

}  // namespace

void plan_ranking(const StudyFile& study, Plan& plan) {
  Value given = study.settings;
  given.merge(study.overrides);
  const Settings settings(given);
  if (settings.has("libraries")) {
    plan_given_libraries(settings, plan);
  } else if (settings.has("physics") || given.find("grid.physics")) {
    plan_made_libraries(study, plan);
  } else {
    for (const char* key : {"seeds", "grid", "when"}) settings.raw(key);
    const LibraryCell misspelt(settings, {0});  // Throws for a key that was meant to be either.
    throw settings.error("", "names neither `libraries` nor `physics`",
                         R"(rank your own files with libraries = ["a.h5"], )"
                         R"(or train a library with physics = "burgers")");
  }
}

}  // namespace residua
