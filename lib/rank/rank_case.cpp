#include "rank/rank_case.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/progress.hpp"
#include "core/settings.hpp"
#include "rank/baselines.hpp"
#include "rank/decisions.hpp"
#include "rank/diagnosis.hpp"
#include "rank/distance_bounds.hpp"
#include "rank/error_measures.hpp"
#include "rank/refinement.hpp"
#include "rank/scores.hpp"
#include "rank/subspace.hpp"

namespace residua {
namespace {

std::string baseline_dataset(std::string_view name) { return "baselines/" + std::string(name); }

std::vector<std::string> baseline_names(const RankingLayout& layout, const RankOptions& options) {
  std::vector<std::string> names = names_of(baselines());
  if (!options.adds_baselines) return names;
  for (const auto& more : {names_of(further_baselines()), layout.estimate_names}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  if (!layout.validation_losses.empty()) names.emplace_back("validation_loss");
  return names;
}

constexpr double papers_tolerance = 1e-6;

std::string anchor_name(const RankOptions& options) {
  return std::string(options.anchor ? options.anchor->name : "auto");
}

bool names_medoid(const RankOptions& options) {
  return options.adds_baselines || anchor_name(options) != "mean";
}

/// The steps of ranking one case, in the order of their declaration.
class CaseRanker {
 public:
  CaseRanker(const Physics& physics, Tensor states, const RankingLayout& layout,
             const RankOptions& options, Recorder out)
      : layout_(layout),
        options_(options),
        out_(std::move(out)),
        physics_(physics),
        states_(std::move(states)),
        tasks_(tasks_of(physics, states_)),
        weights_(physics.weights()) {}

  /// Throws SolveFailure, after recording what does not need the shared solve.
  void run(const KnownSolution& known) {
    if (known.task.defined()) record_true_losses(known);
    record_baselines();
    if (anchor_name(options_) == "mean" && !physics_.is_affine()) {
      out_.model("correction/outlier", outlier_of(states_));
    }
    respond();
    const ComparisonSubspace subspace(tasks_, weights_);
    out_.number("subspace/rank", subspace.rank());
    if (known.task.defined()) record_proxy_error(subspace, known.task);
    if (options_.refines) refine();
    if (options_.certify) certify(*options_.certify, papers_tolerance);
    if (options_.adds_objectives) rescore(corrected_.state());
  }

  /// The same for a case that is ranked already, or whose `proxy` is NaN.
  void add_to(const Tensor& proxy, double tie_tolerance, const KnownSolution& known,
              const Tensor& corrected) {
    if (known.task.defined()) record_true_losses(known);
    try {
      record_baselines();
    } catch (const SolveFailure& failure) {
      out_.note_missing("raw residual", failure);
    }
    if (std::isnan(tie_tolerance)) return;
    proxies_ = {proxy};
    if (known.task.defined()) record_proxy_error(ComparisonSubspace(tasks_, weights_), known.task);
    if (corrected.defined()) rescore(corrected);
    if (!options_.certify) return;
    try {
      proxies_ = {solution_on_grid(proxy)};
    } catch (const SolveFailure& failure) {
      out_.note_missing("sharp certificate", failure);
    }
    certify(*options_.certify, tie_tolerance);
  }

 private:
  void record_true_losses(const KnownSolution& known) {
    const Tensor losses = squared_distances(known.task, tasks_, weights_);
    out_.per_model("truth/loss", losses);
    out_.model("truth/winner", winner_of(losses));
    if (!options_.adds_objectives || !known.state.defined()) return;
    for (const auto& [name, errors] : errors_against(known.state)) {
      out_.per_model("truth/objectives/" + name, errors);
    }
  }

  void record_baselines() {
    for (const Baseline& baseline : baselines()) record(baseline);
    if (options_.anchor && names_medoid(options_)) out_.model("medoid", medoid(tasks_, weights_));
    if (!options_.adds_baselines) return;
    for (const Baseline& baseline : further_baselines()) record(baseline);
    if (const std::vector<double>& losses = layout_.validation_losses; !losses.empty()) {
      out_.per_model(baseline_dataset("validation_loss"),
                     at::tensor(losses, at::kDouble).index({out_.usable()}));
    }
    try {
      for (const auto& [name, scores] : physics_.estimates(states_)) {
        out_.per_model(baseline_dataset(name), scores);
      }
    } catch (const SolveFailure& failure) {
      out_.note_missing(join(layout_.estimate_names, " or "), failure);
    }
  }

  void respond() {
    const Stopwatch clock;
    corrected_ = correct_anchor(physics_, states_, options_.anchor.value());
    const auto [proxy, scores] = response_to(physics_, corrected_.state(), tasks_);
    out_.number("timing/correction_seconds", clock.seconds());
    proxies_ = {proxy};
    out_.field("proxy", proxy);
    out_.ranking("", scores);

    const Misfit misfit = misfit_of(proxy, tasks_, weights_);
    out_.number("correction/size", misfit.correction);
    out_.number("correction/spread", misfit.spread);
    out_.number("correction/alpha", corrected_.step.alpha);
    out_.remark(corrected_.step.remark);
  }

  void record_proxy_error(const ComparisonSubspace& subspace, const Tensor& truth) {
    const Tensor& proxy = proxies_.front();
    const auto [inside, perpendicular] = subspace.split(truth - proxy);
    out_.number("truth/proxy_error_inside", inside);
    out_.number("truth/proxy_error_perpendicular", perpendicular);
    out_.field("truth/proxy_loss", squared_distances(truth, proxy.unsqueeze(0), weights_)[0]);
  }

  void refine() {
    try {
      const SecondStep second = second_step(physics_, corrected_, tasks_);
      proxies_.push_back(second.response.proxy);
      out_.field("refined/proxy", second.response.proxy);
      out_.ranking("refined/", second.response.scores);
      out_.number("refined/theta", second.theta);
      out_.per_pair("refined/trusted", second.trusted.to(at::kLong));
      out_.model("refined/trusted_winner", second.trusted_winner);
    } catch (const SolveFailure& failure) {
      out_.note_missing("second step", failure);
    }
  }

  /// The zero of the defect, by Newton's method from near it, where a state is its own task.
  Tensor solution_on_grid(Tensor w) const {
    for (int step = 0; step < 8; ++step) {
      const Tensor delta = physics_.correction(w);
      w = w + delta;
      if (physics_.is_affine() || (delta.norm() <= 1e-5 * w.norm()).item<bool>()) break;
    }
    return w;
  }

  void certify(const CertifyOptions& wanted, double tie_tolerance) {
    const std::unique_ptr<Certifier> certifier = physics_.certifier();
    if (!certifier) throw std::invalid_argument("this physics has no certificate");
    const auto bound_from = [&](const Tensor& proxy) {
      return options_.anchor && tasks_.size(0) <= few_models
                 ? certifier->bound(proxy, tasks_, wanted.discrepancy)
                 : certifier->bound_in_bulk(proxy, tasks_, wanted.discrepancy);
    };
    GapBounds bounds = bound_from(proxies_.front());
    if (wanted.intersects) {
      add_other_anchors();
      for (const Tensor& proxy : std::span(proxies_).subspan(1)) {
        bounds = intersection_of(bounds, bound_from(proxy));
      }
    }
    out_.per_pair("certificate/lower", bounds.lower);
    out_.per_pair("certificate/upper", bounds.upper);
    out_.per_pair("certificate/gap", bounds.gap);
    out_.per_pair("certificate/bound", bounds.bound);
    out_.number("certificate/rho", bounds.rho);

    const CertifiedChoice choice = decide_from(bounds, wanted.tolerance.value_or(tie_tolerance));
    out_.model("certificate/winner", choice.winner);
    out_.model("certificate/tolerant_winner", choice.tolerant_winner);
    out_.per_model("certificate/regret_bound", choice.regret_bounds);
  }

  void rescore(const Tensor& corrected) {
    for (const auto& [name, errors] : errors_against(corrected)) {
      out_.ranking(std::format("objectives/{}/", name), errors);
    }
  }

  void add_other_anchors() {
    for (const Anchor& other : anchors) {
      if (other.name == anchor_name(options_)) continue;
      try {
        proxies_.push_back(shared_response(physics_, states_, other).proxy);
      } catch (const SolveFailure& failure) {
        out_.note_missing(std::format("bound from the {}", other.name), failure);
      }
    }
  }

  void record(const Baseline& baseline) {
    out_.per_model(baseline_dataset(baseline.name), baseline.score(physics_, states_));
  }

  std::map<std::string, Tensor> errors_against(const Tensor& state) const {
    return measure_errors(states_, state, physics_.frame_weights(), layout_.space_axes);
  }

  const RankingLayout& layout_;
  const RankOptions& options_;
  Recorder out_;
  const Physics& physics_;
  Tensor states_;
  Tensor tasks_;
  Tensor weights_;
  CorrectedAnchor corrected_;
  std::vector<Tensor> proxies_;  // The one behind the scores, then any others.
};

}  // namespace

std::optional<Anchor> read_anchor(const Settings& settings, std::string_view fallback) {
  std::vector<std::string> names = names_of(anchors);
  names.insert(names.begin(), "auto");
  const std::string name = settings.choice("anchor", std::string(fallback), names);
  if (name == "auto") return {};
  return *std::ranges::find(anchors, name, &Anchor::name);
}

std::string describe_method(const RankOptions& options) {
  return options.anchor ? anchor_name(options) + " anchor" : "until the order is settled";
}

Value settings_of(const RankOptions& options) {
  Value settings = Value::Table{{"anchor", anchor_name(options)},
                                {"refine", options.refines},
                                {"baselines", options.adds_baselines},
                                {"objectives", options.adds_objectives}};
  if (options.adds_residuals && !options.anchor) settings["residuals"] = true;
  if (options.certify) {
    const Value tolerance = options.certify->tolerance || options.anchor
                                ? Value(options.certify->tolerance.value_or(papers_tolerance))
                                : Value("auto");
    settings["certify"] = Value::Table{{"tolerance", tolerance},
                                       {"discrepancy", options.certify->discrepancy},
                                       {"intersect", options.certify->intersects}};
  }
  return settings;
}

CaseOutcome blank_outcome(const RankingLayout& layout, const RankOptions& options,
                          const std::vector<int64_t>& usable) {
  const int64_t n = layout.models;
  const std::vector<int64_t>& task = layout.task_shape;
  CaseOutcome blank;
  const auto numbers = [&](at::IntArrayRef shape, const std::vector<std::string>& names) {
    for (const std::string& name : names) blank.rows[name] = at::full(shape, NAN, at::kDouble);
  };
  const auto indices = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) blank.rows[name] = at::full({}, no_winner, at::kLong);
  };

  numbers({n}, {"scores"});
  numbers(task, {"proxy"});
  numbers({}, {"correction/size", "correction/spread", "correction/alpha",
               "timing/correction_seconds"});
  indices({"winner", "correction/outlier", "subspace/rank"});
  blank.rows["set_aside"] =
      at::ones({n}, at::kLong).index_fill_(0, at::tensor(usable, at::kLong), 0);
  for (const std::string& name : baseline_names(layout, options))
    numbers({n}, {baseline_dataset(name)});
  if (names_medoid(options)) indices({"medoid"});
  if (!options.anchor) {
    numbers({}, {"proxy_error", "tie_tolerance", "solve/refinement"});
    indices({"decided_winner", "solve/steps"});
    blank.rows["decided_pairs"] = at::zeros({}, at::kLong);
    blank.rows["decided"] = at::zeros({n, n}, at::kChar);
  }
  if (options.refines) {
    numbers({n}, {"refined/scores"});
    numbers(task, {"refined/proxy"});
    numbers({}, {"refined/theta"});
    indices({"refined/winner", "refined/trusted_winner"});
    blank.rows["refined/trusted"] = at::zeros({n, n}, at::kLong);
  }
  if (options.certify) {
    numbers({n, n},
            {"certificate/lower", "certificate/upper", "certificate/gap", "certificate/bound"});
    numbers({n}, {"certificate/regret_bound"});
    numbers({}, {"certificate/rho"});
    indices({"certificate/winner", "certificate/tolerant_winner"});
  }
  if (layout.truth != RankingLayout::Truth::none) {
    numbers({n}, {"truth/loss"});
    numbers({},
            {"truth/proxy_loss", "truth/proxy_error_inside", "truth/proxy_error_perpendicular"});
    indices({"truth/winner"});
  }
  if (options.adds_objectives) {
    for (const std::string& name : error_measure_names()) {
      numbers({n}, {std::format("objectives/{}/scores", name)});
      indices({std::format("objectives/{}/winner", name)});
      if (layout.truth == RankingLayout::Truth::state) numbers({n}, {"truth/objectives/" + name});
    }
  }
  return blank;
}

CaseOutcome rank_case(const Physics& physics, const Tensor& states,
                      const std::vector<int64_t>& usable, const RankingLayout& layout,
                      const RankOptions& options, const KnownSolution& truth) {
  CaseOutcome outcome = blank_outcome(layout, options, usable);
  try {
    CaseRanker(physics, states, layout, options, Recorder(outcome, usable)).run(truth);
  } catch (const SolveFailure& failure) {
    outcome.failure = failure.what();
  }
  return outcome;
}

void add_to_settled(CaseOutcome& outcome, const Physics& physics, const Tensor& states,
                    const std::vector<int64_t>& usable, const RankingLayout& layout,
                    const RankOptions& options, const KnownSolution& truth,
                    const Tensor& corrected) {
  CaseRanker(physics, states, layout, options, Recorder(outcome, usable))
      .add_to(outcome.rows.at("proxy"), outcome.rows.at("tie_tolerance").item<double>(), truth,
              corrected);
}

}  // namespace residua
