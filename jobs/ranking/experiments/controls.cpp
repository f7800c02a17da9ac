#include "jobs/ranking/experiments/controls.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "jobs/ranking/experiments/case_task.hpp"
#include "jobs/ranking/scoring_tasks.hpp"
#include "rank/baselines.hpp"
#include "rank/controls.hpp"
#include "rank/scores.hpp"
#include "rank/subspace.hpp"

namespace residua {
namespace {

const std::vector<double> alphas = {0, 0.25, 0.5, 0.75, 1, 1.25};
/// With the reversed and the shuffled correction.
const int64_t proxy_count = std::ssize(alphas) + 2;

/// C w and C delta, from the proxy that a ranking stored, and so without a solve.
TaskStep step_to(const Tensor& proxy, const PosedCase& posed, const Anchor& anchor) {
  const Tensor start = posed.physics->task(anchor.choose(*posed.physics, posed.states));
  return {.anchor = start, .step = proxy - start};
}

/// The control proxies of a batch. A case's shuffled correction is that of the next case in its
/// stratum, and the last one's is that of the first, however the stratum is cut into batches.
struct ControlProxies {
  CaseRange batch;
  CaseRange stratum;
  Anchor anchor;

  int64_t partner_of(int64_t index) const {
    return index + 1 < stratum.end() ? index + 1 : stratum.first;
  }

  /// Reads what one case needs. The task's first need is the batch's ranking, and its last is the
  /// ranking that begins with the partner of the batch's last case. Shape: [proxy_count, task].
  std::function<Tensor(const PosedCase&)> prepare(const CaseFiles& files) const {
    const bool is_last = files.index + 1 == batch.end();
    const Hdf5Reader& holder = is_last ? files.needs.back() : files.needs.front();
    return [anchor = anchor, family = &files.library.family(), proxy = files.read(0, "proxy"),
            partner = files.library.read(partner_of(files.index)),
            partners_proxy = holder.read_rows("proxy", is_last ? 0 : files.row + 1, 1)[0]](
               const PosedCase& posed) {
      const bool has_failed = partners_proxy.isnan().any().item<bool>();
      const Tensor foreign = has_failed ? at::full_like(proxy, NAN)
                                        : step_to(partners_proxy, {*family, partner}, anchor).step;
      return control_proxies(step_to(proxy, posed, anchor), alphas, foreign);
    };
  }
};

/// Writes `scores` [C, N, proxy_count].
Task scores_task(const PlannedLibrary& library, const ControlProxies& proxies,
                 const std::vector<TaskIndex>& rankings) {
  Task task = task_on(library, proxies.batch, "control-scores", 1);
  task.needs.insert(task.needs.end(), rankings.begin(), rankings.end());
  const auto prepare = [proxies](const CaseFiles& files) -> CaseWork {
    return [family = &files.library.family(), proxies_of = proxies.prepare(files)](
               const LibraryCase& read, Recorder& out) {
      const PosedCase posed(*family, read);
      std::vector<Tensor> scores;
      for (const Tensor& proxy : proxies_of(posed).unbind()) {
        scores.push_back(squared_distances(proxy, posed.tasks, posed.weights));
      }
      out.per_model("scores", at::stack(scores, 1));
    };
  };
  return case_task(task, proxies.batch, {{"scores", {library.models, proxy_count}}}, prepare);
}

/// Writes the norm of each proxy's error, `whole` and `inside` the comparison subspace.
/// Shapes: [C, proxy_count].
Task errors_task(const PlannedLibrary& library, const ControlProxies& proxies,
                 const std::vector<TaskIndex>& rankings, TaskIndex reference) {
  Task task = task_on(library, proxies.batch, "control-errors", 1);
  task.needs.insert(task.needs.end(), {rankings.front(), reference, rankings.back()});
  const auto prepare = [proxies](const CaseFiles& files) -> CaseWork {
    return [family = &files.library.family(), proxies_of = proxies.prepare(files),
            truth = files.read(1, "fine")](const LibraryCase& read, Recorder& out) {
      const PosedCase posed(*family, read);
      const ComparisonSubspace subspace(posed.tasks, posed.weights);
      const Tensor errors = truth - proxies_of(posed);
      std::vector<double> whole;
      std::vector<double> inside;
      for (const Tensor& error : errors.unbind()) {
        const ComparisonSubspace::Parts parts = subspace.split(error);
        whole.push_back(std::hypot(parts.inside, parts.perpendicular));
        inside.push_back(parts.inside);
      }
      out.field("whole", at::tensor(whole, at::kDouble));
      out.field("inside", at::tensor(inside, at::kDouble));
    };
  };
  return case_task(task, proxies.batch, {{"whole", {proxy_count}}, {"inside", {proxy_count}}},
                   prepare);
}

/// Writes the `errors` of the same corrections over whole trajectories, for which it solves again.
/// Shape: [C, proxy_count].
Task trajectory_errors_task(const PlannedLibrary& library, const ControlProxies& proxies,
                            TaskIndex reference) {
  Task task = task_on(library, proxies.batch, "control-trajectories", 8);
  task.settings["anchor"] = std::string(proxies.anchor.name);
  task.needs.push_back(reference);
  const auto prepare = [proxies](const CaseFiles& files) -> CaseWork {
    return [anchor = proxies.anchor, family = &files.library.family(),
            partner = files.library.read(proxies.partner_of(files.index)),
            truth = files.read(0, "states")](const LibraryCase& read, Recorder& out) {
      const PosedCase posed(*family, read);
      const PosedCase other(*family, partner);
      const CorrectedAnchor own = correct_anchor(*posed.physics, posed.states, anchor);
      Tensor foreign = at::full_like(own.anchor, NAN);
      try {
        foreign = correct_anchor(*other.physics, other.states, anchor).step.delta;
      } catch (const SolveFailure&) {  // NOLINT(bugprone-empty-catch): its own row says why.
      }
      const Tensor states = control_proxies({own.anchor, own.step.delta}, alphas, foreign);
      out.field("errors", trajectory_distances(*posed.physics, truth, states));
    };
  };
  return case_task(task, proxies.batch, {{"errors", {proxy_count}}}, prepare);
}

/// The processor time that this thread spends in a call. Other tasks' work does not add to it.
double thread_seconds(const std::function<void()>& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  const double start = now();
  work();
  return now() - start;
}

void time_case(const PhysicsFamily& family, const LibraryCase& read, const Anchor& anchor,
               const std::vector<int64_t>& sizes, Recorder& out) {
  const PosedCase posed(family, read);
  shared_response(*posed.physics, posed.states, anchor);  // Fills the caches for all that follow.
  std::vector<double> shared;
  std::vector<double> specific;
  for (const int64_t size : sizes) {
    const Tensor states = posed.states.index({at::arange(size) % posed.states.size(0)});
    shared.push_back(thread_seconds([&] { shared_response(*posed.physics, states, anchor); }));
    specific.push_back(thread_seconds([&] { candidate_correction(*posed.physics, states); }));
  }
  out.field("timing/shared", at::tensor(shared, at::kDouble));
  out.field("timing/candidate_specific", at::tensor(specific, at::kDouble));
  out.number("timing/direct", thread_seconds([&] { family.solve(read.inputs, 1); }));
}

/// Writes seconds under `timing/`: `shared` and `candidate_specific` [C, sizes], and `direct` [C].
Task timing_task(const StudyLibrary& subject, CaseRange range, const std::vector<int64_t>& sizes) {
  double solves = 3;
  for (const int64_t size : sizes) solves += 2 * static_cast<double>(size + 1);
  Task task = task_on(subject.library, range, "correction-times", solves);
  task.settings["anchor"] = std::string(subject.anchor.name);
  task.settings["models"] = Value::array_of(sizes);
  const auto prepare = [anchor = subject.anchor, sizes](const CaseFiles& files) -> CaseWork {
    return [=, family = &files.library.family()](const LibraryCase& read, Recorder& out) {
      time_case(*family, read, anchor, sizes, out);
    };
  };
  return case_task(task, range,
                   {{"timing/shared", {std::ssize(sizes)}},
                    {"timing/candidate_specific", {std::ssize(sizes)}},
                    {"timing/direct", {}}},
                   prepare);
}

class Controls final : public Experiment {
 public:
  explicit Controls(const Settings& keys)
      : timed_models_(keys.integers("timed_models", {8, 16}, {.min = 1, .max = 1024})),
        timed_cases_(keys.integer("timed_cases", 2, {.min = 0, .max = 1e6})) {
    if (timed_models_.empty()) {
      throw keys.error("timed_models", "is empty", "list a size, or set timed_cases = 0");
    }
  }

  std::string summary() const override {
    return "with baselines, and with partial, reversed and shuffled corrections";
  }

  Value report() const override {
    return Value::Table{{"alphas", Value::array_of(alphas)},
                        {"timed_models", Value::array_of(timed_models_)}};
  }

  void plan(const StudyLibrary& subject, Plan& plan) const override {
    for (const CaseBatch& stratum : shifted_among(subject.library.strata)) {
      if (stratum.range.count < 2) {
        throw InputError({.place = subject.library.name,
                          .cause = "a shuffled correction needs two inputs in each stratum",
                          .remedy = "rank more inputs"});
      }
      plan_stratum(subject, stratum, plan);
      if (timed_cases_ == 0) continue;
      CaseBatch timed = stratum;
      timed.range.count = std::min(timed_cases_, stratum.range.count);
      plan.report(subject.cell_of(timed),
                  {{"timing", plan.add(timing_task(subject, timed.range, timed_models_))}});
    }
  }

 private:
  static void plan_stratum(const StudyLibrary& subject, const CaseBatch& stratum, Plan& plan) {
    const RankOptions options{.anchor = subject.anchor, .adds_baselines = true};
    std::vector<CaseBatch> batches;
    std::vector<TaskIndex> rankings;
    for (const CaseBatch& batch : subject.batches) {
      if (batch.stratum != stratum.stratum) continue;
      batches.push_back(batch);
      rankings.push_back(plan.add(ranking_task(subject.library, batch.range, options)));
    }
    for (std::size_t k = 0; k < batches.size(); ++k) {
      const CaseRange range = batches[k].range;
      const ControlProxies proxies{
          .batch = range, .stratum = stratum.range, .anchor = subject.anchor};
      const std::vector both = {rankings[k], rankings[(k + 1) % batches.size()]};
      const TaskIndex reference = subject.source->plan_reference(range, false, plan);
      std::vector<std::pair<std::string, TaskIndex>> results = {
          {"ranking", rankings[k]},
          {"controls", plan.add(scores_task(subject.library, proxies, both))},
          {"truth", plan_truth(subject, range, plan)},
          {"errors", plan.add(errors_task(subject.library, proxies, both, reference))}};
      if (subject.source->has_trajectories()) {
        const TaskIndex whole = subject.source->plan_reference(range, true, plan);
        results.emplace_back("trajectories",
                             plan.add(trajectory_errors_task(subject.library, proxies, whole)));
      }
      plan.report(subject.cell_of(batches[k]), results);
    }
  }

  std::vector<int64_t> timed_models_;
  int64_t timed_cases_;
};

}  // namespace

std::unique_ptr<Experiment> read_controls(const Settings& study) {
  return std::make_unique<Controls>(study.table("controls"));
}

}  // namespace residua
