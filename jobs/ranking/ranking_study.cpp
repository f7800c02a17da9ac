#include "jobs/ranking/ranking_study.hpp"

#include <algorithm>
#include <set>

#include "io/toml.hpp"
#include "jobs/ranking/library_tasks.hpp"
#include "jobs/ranking/scoring_tasks.hpp"

namespace residua {
namespace {

/// What both forms of the study have in common.
struct Scoring {
  Anchor anchor;
  int64_t cases_per_task;

  std::vector<CaseRange> batches(CaseRange range) const {
    std::vector<CaseRange> parts;
    for (int64_t first = range.first; first < range.end(); first += cases_per_task) {
      parts.push_back({.first = first, .count = std::min(cases_per_task, range.end() - first)});
    }
    return parts;
  }
};

Value cell_of(const std::string& library, CaseRange range) {
  return Value::Table{{"library", library}, {"first_case", range.first}, {"cases", range.count}};
}

template <class Item>
void require_some_once(const Settings& study, const char* key, const std::vector<Item>& items) {
  if (items.empty()) throw study.error(key, "is empty", "list at least one");
  if (std::set(items.begin(), items.end()).size() < items.size()) {
    throw study.error(key, "lists an entry twice", "list each once");
  }
}

void plan_given_libraries(const Settings& study, const Scoring& scoring, Plan& plan) {
  const std::vector<std::string> names = study.texts("libraries", {});
  require_some_once(study, "libraries", names);
  study.refuse_unread();

  int64_t cases = 0;
  for (const std::string& name : names) {
    const Path path = path_in(Value(name).written_at(study.raw("libraries")->origin()));
    const LibraryFile file(path);
    file.check_inputs();
    cases += file.all_cases().count;
    for (const CaseRange batch : scoring.batches(file.all_cases())) {
      plan.report(cell_of(name, batch),
                  {{"ranking", plan.add(ranking_task(name, file, batch, scoring.anchor))}});
    }
  }
  plan.describe_study(
      std::format("{}: {} cases in all, {} anchor", join(names), cases, scoring.anchor.name));
}

std::string summary_of(const Benchmark& benchmark, const Scoring& scoring,
                       const std::vector<int64_t>& seeds) {
  return std::format(
      "{}, one library for each of the seeds {}: {} {} runs on {} examples, saved at epochs {}; "
      "{} inputs in each of {} strata; {} anchor",
      describe(benchmark.case_settings.at("physics")), describe(Value::array_of(seeds)),
      benchmark.runs, describe(benchmark.run_settings.at("operator.kind")),
      benchmark.training_count, describe(Value::array_of(benchmark.recipe.epochs)),
      benchmark.per_stratum, strata.size(), scoring.anchor.name);
}

TrainedLibrary plan_library(const SharedBenchmark& benchmark, int64_t seed, Plan& plan) {
  const TaskIndex examples = plan.add(examples_task(benchmark));
  std::vector<TaskIndex> runs;
  runs.reserve(benchmark->runs);
  for (int64_t run = 0; run < benchmark->runs; ++run) {
    runs.push_back(plan.add(run_task(benchmark, seed, run, examples)));
  }
  return {.name = std::format("{}, {}, seed {}", describe(benchmark->case_settings.at("physics")),
                              describe(benchmark->run_settings.at("operator.kind")), seed),
          .task = plan.add(library_task(benchmark, seed, runs))};
}

void plan_trained_libraries(const Settings& study, const Scoring& scoring, Plan& plan) {
  const std::vector<int64_t> seeds = study.integers("seeds", {0}, non_negative);
  require_some_once(study, "seeds", seeds);
  const auto benchmark = std::make_shared<const Benchmark>(study);
  study.raw("libraries");  // So that a misspelling of it is recognised.
  study.refuse_unread();
  if (!study.has("physics")) {
    throw study.error("", "names neither `libraries` nor `physics`",
                      R"(rank your own files with libraries = ["a.h5"], )"
                      R"(or train a library with physics = "burgers")");
  }
  plan.describe_study(summary_of(*benchmark, scoring, seeds));

  const int64_t per_stratum = benchmark->per_stratum;
  for (const int64_t seed : seeds) {
    const TrainedLibrary library = plan_library(benchmark, seed, plan);
    for (int64_t first = 0; first < benchmark->case_count(); first += per_stratum) {
      for (const CaseRange batch : scoring.batches({.first = first, .count = per_stratum})) {
        Value cell = cell_of(library.name, batch);
        cell["physics"] = benchmark->case_settings.at("physics");
        cell["stratum"] = std::string(benchmark->stratum_of(first).name);
        cell["shifted"] = benchmark->stratum_of(first).is_shifted();
        const TaskIndex ranking = plan.add(ranking_task(library, batch, scoring.anchor));
        const TaskIndex reference = plan.add(reference_task(benchmark, batch));
        const TaskIndex truth = plan.add(truth_task(library, batch, reference));
        plan.report(cell, {{"ranking", ranking}, {"truth", truth}});
      }
    }
  }
}

}  // namespace

void plan_ranking(const StudyFile& study, Plan& plan) {
  Value given = study.settings;
  given.merge(study.overrides);
  const Settings settings(given);
  const Scoring scoring{
      .anchor = choose_row(settings, "anchor", "mean", anchors),
      .cases_per_task = settings.integer("cases_per_task", 64, {.min = 1, .max = 1e9})};
  if (settings.has("libraries")) {
    plan_given_libraries(settings, scoring, plan);
  } else {
    plan_trained_libraries(settings, scoring, plan);
  }
}

}  // namespace residua
