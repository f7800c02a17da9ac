#include "jobs/ranking/experiments/accuracy.hpp"

#include <algorithm>

#include "jobs/ranking/scoring_tasks.hpp"

namespace residua {
namespace {

class Accuracy final : public Experiment {
 public:
  explicit Accuracy(const Settings& study)
      : options_(read_rank_options(study)), has_proxy_errors_(study.flag("proxy_errors", false)) {
    options_.adds_residuals = true;
  }

  std::string summary() const override { return options_.refines ? "with a second step" : ""; }

  Value report() const override {
    return Value::Table{{"refine", options_.refines}, {"baselines", options_.adds_baselines}};
  }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    for (const CaseBatch& batch : subject.batches) {
      const TaskIndex ranking = plan.add(ranking_task(subject.library, batch.range, options_));
      const bool with_states = has_proxy_errors_ && subject.source->has_trajectories();
      const TaskIndex reference = subject.source->plan_reference(batch.range, with_states, plan);
      std::vector<std::pair<std::string, TaskIndex>> results = {
          {"ranking", ranking},
          {"truth", plan.add(truth_task(subject.library, batch.range, reference))}};
      if (has_proxy_errors_) {
        results.emplace_back(
            "errors", plan.add(proxy_errors_task(subject.library, batch.range, subject.anchor,
                                                 ranking, reference)));
      }
      const auto begins_with_it = [&](const CaseBatch& stratum) {
        return stratum.is_shifted && stratum.range.first == batch.range.first;
      };
      if (std::ranges::any_of(subject.library.strata, begins_with_it)) {
        if (const auto second = subject.source->plan_second_reference(batch.range, plan)) {
          results.emplace_back(
              "check", plan.add(check_task(subject.library, batch.range, reference, *second)));
        }
      }
      plan.report(subject.cell_of(batch), results);
    }
  }

 private:
  RankOptions options_;
  bool has_proxy_errors_;
};

}  // namespace

RankOptions read_rank_options(const Settings& study) {
  // The other experiments, and the errors before and after, are of one step from an anchor.
  const Value given = study.has("experiment") ? *study.raw("experiment") : Value("accuracy");
  const bool needs_anchor = given != Value("accuracy") ||
                            (study.has("proxy_errors") && study.flag("proxy_errors", false));
  return {
      .anchor = needs_anchor ? choose_row(study, "anchor", "mean", anchors) : read_anchor(study),
      .refines = study.flag("refine", false),
      .adds_baselines = study.flag("baselines", false)};
}

std::unique_ptr<Experiment> read_accuracy(const Settings& study) {
  return std::make_unique<Accuracy>(study);
}

}  // namespace residua
