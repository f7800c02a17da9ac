#include "rank/rank_batch.hpp"

#include <cmath>

#include "core/progress.hpp"
#include "rank/scores.hpp"
#include "rank/settle.hpp"

namespace residua {
namespace {

/// By name. Shapes: [B, row].
using Datasets = std::map<std::string, Tensor>;

/// Adds `proxy`, `scores` and `winner` under a prefix.
void add_order(Datasets& out, const std::string& prefix, const SettledOrder& order) {
  out[prefix + "proxy"] = order.proxy;
  out[prefix + "scores"] = order.scores;
  out[prefix + "winner"] = order.scores.nan_to_num(HUGE_VAL).argmin(1).masked_fill_(
      order.tie_tolerance.isnan(), no_winner);
}

/// Each winner that is decided against all usable rivals. Shapes: [B], [B, N, N], [B, N] -> [B].
Tensor decided_winners(const Tensor& winners, const Tensor& decided, const Tensor& usable) {
  const Tensor beaten = decided.index({at::arange(winners.size(0)), winners}).sum(1);
  return winners.masked_fill(beaten < usable.sum(1) - 1, no_winner);
}

void add_further_round(Datasets& out, const SettledOrder& first, const SettledOrder& second,
                       const Tensor& usable) {
  add_order(out, "refined/", second);
  out["refined/theta"] = (second.reducible / first.reducible)
                             .nan_to_num(0)
                             .masked_fill_(first.tie_tolerance.isnan(), NAN);
  const auto is_before = [](const Tensor& s) { return s.unsqueeze(2) < s.unsqueeze(1); };
  const Tensor trusted = second.decided & (is_before(first.scores) == is_before(second.scores));
  out["refined/trusted"] = trusted.to(at::kLong);
  out["refined/trusted_winner"] = decided_winners(out.at("winner"), trusted, usable);
}

}  // namespace

std::vector<CaseOutcome> rank_batch(ProxySolver& solver, const Tensor& predictions,
                                    const Tensor& usable, const CaseOutcome& blank,
                                    const BatchOptions& options) {
  const int64_t cases = usable.size(0);
  const Stopwatch clock;
  OrderSettler settler(solver, solver.tasks(predictions), usable, options.discrepancy,
                       options.device);
  settler.settle();
  const SettledOrder order = settler.order();
  const Tensor has_failed = order.tie_tolerance.isnan();
  const auto of_ranked = [&](const Tensor& values) {
    return values.cpu().masked_fill(has_failed, values.is_floating_point() ? NAN : no_winner);
  };

  Datasets out;
  add_order(out, "", order);
  out["set_aside"] = (~usable).to(at::kLong);
  out["decided"] = order.decided.to(at::kChar);
  out["decided_pairs"] = order.decided.flatten(1).sum(1).div(2, "floor");
  out["decided_winner"] = decided_winners(out.at("winner"), order.decided, usable);
  out["proxy_error"] = of_ranked(order.proxy_error);
  out["tie_tolerance"] = order.tie_tolerance;
  out["medoid"] = settler.models().medoid().cpu();
  out["subspace/rank"] = of_ranked(settler.models().span());
  const auto [correction, spread] = settler.models().misfit(order.scores);
  out["correction/size"] = of_ranked(correction);
  out["correction/spread"] = of_ranked(spread);
  out["correction/alpha"] = of_ranked(at::ones({cases}, at::kDouble));
  out["timing/correction_seconds"] =
      of_ranked(at::full({cases}, clock.seconds() / cases, at::kDouble));
  std::vector<double> refinements;
  std::vector<int64_t> steps;
  for (const ProxyStatus& status : order.status) {
    refinements.push_back(status.refinement);
    steps.push_back(status.steps);
  }
  out["solve/refinement"] = of_ranked(at::tensor(refinements, at::kDouble));
  out["solve/steps"] = of_ranked(at::tensor(steps, at::kLong));
  if (options.refines) {
    settler.improve_again();
    add_further_round(out, order, settler.order(), usable);
  }
  for (const auto& [name, row] : blank.rows) {
    if (!out.contains(name))
      out[name] = row.expand(with_cases(cases, row)).clone(at::MemoryFormat::Contiguous);
  }

  std::vector<CaseOutcome> outcomes(cases);
  for (int64_t c = 0; c < cases; ++c) {
    for (const auto& [name, rows] : out) outcomes[c].rows.emplace(name, rows[c]);
    const std::string& failure = order.status[c].failure;
    if (has_failed.const_data_ptr<bool>()[c]) {
      outcomes[c].failure = failure;
    } else if (!failure.empty()) {
      outcomes[c].remark = "a more accurate solve failed: " + failure.substr(0, failure.find('\n'));
    }
  }
  return outcomes;
}

}  // namespace residua
