#include "jobs/ranking/operator_source.hpp"

#include <algorithm>
#include <iterator>

#include "jobs/ranking/library_tasks.hpp"
#include "jobs/ranking/second_reference.hpp"

namespace residua {
namespace {

class OperatorSource final : public LibrarySource {
 public:
  OperatorSource(SharedBenchmark benchmark, int64_t seed)
      : benchmark_(std::move(benchmark)), seed_(seed) {}

  Value attributes() const override { return benchmark_->generator->attributes(); }

  std::string network() const override {
    return describe(benchmark_->run_settings.at("operator.kind"));
  }

  std::string summary() const override {
    return std::format(
        "{} {} runs on {} examples, saved at epochs {}; {} inputs in each of {} strata; "
        "references on {}",
        benchmark_->runs, network(), benchmark_->training_count,
        describe(Value::array_of(benchmark_->recipe.epochs)), benchmark_->per_stratum,
        strata.size(), benchmark_->reference.summary());
  }

  PlannedLibrary plan_library(Plan& plan) const override {
    return planned(benchmark_->evaluation(),
                   plan.add(library_task(benchmark_, seed_, plan_runs(plan))));
  }

  PlannedLibrary plan_panel(int64_t panel, int64_t per_stratum, Plan& plan) const override {
    CaseSet cases{.split = std::format("panel {}", panel), .per_stratum = per_stratum};
    std::ranges::copy_if(strata, std::back_inserter(cases.strata), &Stratum::is_shifted);
    PlannedLibrary library =
        planned(cases, plan.add(library_task(benchmark_, seed_, plan_runs(plan), cases)));
    library.name += ", " + cases.split;
    return library;
  }

  TaskIndex plan_reference(CaseRange range, bool with_states, Plan& plan) const override {
    return plan.add(reference_task(benchmark_, range, with_states));
  }

  std::optional<TaskIndex> plan_second_reference(CaseRange range, Plan& plan) const override {
    range.count = std::min(range.count, benchmark_->checked_count);
    if (range.count == 0 || !has_second_reference(attributes())) return std::nullopt;
    return plan.add(second_reference_task(benchmark_, range));
  }

 private:
  std::vector<TaskIndex> plan_runs(Plan& plan) const {
    const TaskIndex examples = plan.add(examples_task(benchmark_));
    std::vector<TaskIndex> runs;
    runs.reserve(benchmark_->runs);
    for (int64_t run = 0; run < benchmark_->runs; ++run) {
      runs.push_back(plan.add(run_task(benchmark_, seed_, run, examples)));
    }
    return runs;
  }

  PlannedLibrary planned(const CaseSet& cases, TaskIndex task) const {
    PlannedLibrary library{
        .name =
            std::format("{}, {}, seed {}", describe(attributes().at("physics")), network(), seed_),
        .task = task,
        .models = benchmark_->runs * std::ssize(benchmark_->recipe.epochs),
        .solve_seconds = benchmark_->seconds_per_solve()};
    for (int64_t first = 0; first < cases.size(); first += cases.per_stratum) {
      const Stratum& stratum = cases.stratum_of(first);
      library.strata.push_back({.range = {.first = first, .count = cases.per_stratum},
                                .stratum = std::string(stratum.name),
                                .is_shifted = stratum.is_shifted()});
    }
    return library;
  }

  SharedBenchmark benchmark_;
  int64_t seed_;
};

}  // namespace

std::unique_ptr<LibrarySource> operator_source(SharedBenchmark benchmark, int64_t seed) {
  return std::make_unique<OperatorSource>(std::move(benchmark), seed);
}

}  // namespace residua
