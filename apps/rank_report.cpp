#include "apps/rank_report.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ranking/misfit.hpp"
#include "apps/rank_reporter.hpp"
#include "rank/panel.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// " (95% interval 1.00e-03 to 2.00e-03)", or nothing if there is none. Shape: [2].
std::string interval(const Tensor& ends) {
  if (ends.isnan().any().item<bool>()) return "";
  return std::format(" (95% interval {} to {})",
                     rounded(ends[0].item<double>(), Digits::scientific),
                     rounded(ends[1].item<double>(), Digits::scientific));
}

}  // namespace

void RankReporter::add_standings() {
  Value::Array wins(names_.size());
  Value::Array mean_scores(names_.size());
  out_.text = std::format("{:>5}  {:>6}  {:>10}  {}\n", "place", "wins", "mean score", "model");
  for (int place = 0; const Standing& row : standings(scores_)) {
    wins[row.candidate] = row.wins;
    mean_scores[row.candidate] = row.mean_score;
    out_.text += std::format(
        "{:>5}  {:>6}  {:>10}  {}{}\n", ++place, row.wins,
        std::isnan(row.mean_score) ? "-" : std::format("{:.3e}", row.mean_score),
        names_[row.candidate],
        row.set_aside > 0 ? std::format(" (set aside in {} of {})", row.set_aside, ranked_) : "");
  }
  if (cases() <= most_listed) list_winners();
  add_paragraph("A score estimates a model's squared L2 error; the smallest wins.");
  out_.json = Value::Table{{"status", ranked_ == cases() ? "done" : "failed"},
                           {"physics", settings_.at("physics")},
                           {"anchor", settings_.at("anchor")},
                           {"cases", cases()},
                           {"failed", cases() - ranked_},
                           {"candidate_names", Value::array_of(names_)},
                           {"wins", wins},
                           {"mean_scores", mean_scores},
                           {"winner", json_indices("winner")}};
}

void RankReporter::add_decisions() {
  const Tensor is_ranked = winners_ >= 0;
  const auto of_ranked = [&](const Tensor& values) { return values.index({is_ranked}); };
  const int64_t decided = count_of(indices("decided_pairs"));
  const int64_t winners = count_of(indices("decided_winner") >= 0);
  const Tensor errors = file_.read("proxy_error");
  out_.json.merge(Value::Table{{"decided_pairs", decided},
                               {"pairs", scored_pairs(scores_)},
                               {"decided_winner", json_indices("decided_winner")},
                               {"proxy_error", Value::array_of(entries_of<double>(errors))}});
  if (ranked_ == 0) return;
  const Tensor least = scores_.nan_to_num(HUGE_VAL).amin(1).sqrt();
  std::string text = std::format(
      "Decided: the order of {} of {} pairs, and the winner in {} of {} cases. The proxy's L2 "
      "error is estimated at {} in the median case, where the best model's is {}. ",
      decided, scored_pairs(scores_), winners, ranked_,
      figure(of_ranked(errors).median().item<double>()),
      figure(of_ranked(least).median().item<double>()));
  const Value* discrepancy = settings_.find("discrepancy");
  text += discrepancy
              ? std::format("That includes the data's discrepancy of {:.2g}% from the equation.",
                            100 * discrepancy->number())
              : "That takes the equation as declared; `residua calibrate` tests it on solved "
                "examples.";
  out_.text = wrapped(text) + "\n" + out_.text;

  const auto [coarsest, finest] = of_ranked(file_.read("solve/refinement")).aminmax();
  std::string grids = std::format("{:.3g}", coarsest.item<double>());
  if (!coarsest.equal(finest)) grids += std::format(" to {:.3g}", finest.item<double>());
  add_paragraph(
      std::format("{}, at {} times the library's resolution.",
                  file_.attributes()["method"] == Value("outright")
                      ? "Each case was solved outright, which costs less than correcting the models"
                      : "Each case was iterated until its order was settled",
                  grids));
}

void RankReporter::add_residual_order() {
  const Tensor residuals = file_.read("baselines/raw_residual");
  const Tensor has_both = (winners_ >= 0) & ~residuals.isnan().all(1);
  if (count_of(has_both) == 0) return;
  std::vector<std::string> order;
  for (const Standing& row : standings(residuals)) order.push_back(names_[row.candidate]);
  const int64_t same =
      count_of(has_both & (residuals.nan_to_num(HUGE_VAL, HUGE_VAL).argmin(1) == winners_));
  out_.json["raw_residual"] = Value::Table{
      {"order", Value::array_of(order)}, {"cases", count_of(has_both)}, {"same_winner", same}};
  if (std::ssize(order) > most_listed) {
    order.resize(most_listed);
    order.emplace_back("...");
  }
  add_paragraph(std::format(
      "The raw residual's order: {}. It picks the same winner in {} of {} cases{}.", join(order),
      same, count_of(has_both), count_of(has_both) < ranked_ ? ", which are a sample" : ""));
}

void RankReporter::list_winners() {
  const Tensor decided = is_settled() ? indices("decided_winner") : winners_;
  out_.text += std::format("\n{:>5}  {:>10}  {}\n", "case", "score", "winner");
  for (int64_t c = 0; c < cases(); ++c) {
    const auto winner = winners_[c].item<int64_t>();
    out_.text +=
        winner == no_winner
            ? std::format("{:>5}  {:>10}\n", c, "failed")
            : std::format("{:>5}  {:>10.3e}  {}{}\n", c, scores_[c][winner].item<double>(),
                          names_[winner], decided[c].item<int64_t>() < 0 ? " (undecided)" : "");
  }
}

void RankReporter::add_warnings() {
  const Tensor set_aside = indices("set_aside");
  out_.json["set_aside"] = Value::array_of(entries_of<int64_t>(set_aside.sum(0)));
  for (int64_t i = 0; i < std::ssize(names_); ++i) {
    const std::vector<int64_t> where = entries_of<int64_t>(set_aside.select(1, i).nonzero());
    if (where.empty()) continue;
    out_.warnings.push_back(
        std::format("/candidates/{} holds NaN or infinity in {}, and is set aside there", names_[i],
                    describe_cases(where)));
  }

  const Tensor outliers = indices("correction/outlier");
  for (int64_t i = 0; i < std::ssize(names_); ++i) {
    const std::vector<int64_t> where = entries_of<int64_t>((outliers == i).nonzero());
    if (where.empty()) continue;
    out_.warnings.push_back(std::format(
        "/candidates/{} is so far from the other models in {} that it drags their mean, and can "
        "spoil the ranking. Check that it is in physical units, or leave out --anchor",
        names_[i], describe_cases(where)));
  }

  const std::vector<std::string> remarks = file_.read_texts("remark");
  const std::vector<std::string> failures = file_.read_texts("failure");
  int64_t remarked = 0;
  for (int64_t c = 0; c < cases(); ++c) {
    if (!remarks[c].empty() && ++remarked <= most_listed) {
      out_.warnings.push_back(std::format("case {}: {}", c, remarks[c]));
    }
    if (!failures[c].empty() && ++out_.failed <= most_listed) {
      out_.failures.push_back(std::format("case {}: {}", c, failures[c]));
    }
  }
  if (remarked > most_listed) {
    out_.warnings.push_back(std::format("{} more cases have a remark; see /remark in {}",
                                        remarked - most_listed, file_.path().string()));
  }
  if (std::string warning = misfit_warning(count_misfits(file_), ranked_); !warning.empty()) {
    out_.warnings.push_back(std::move(warning));
  }
}

void RankReporter::add_panel() {
  const auto best = indices("panel/winner").item<int64_t>();
  const auto runner_up = indices("panel/runner_up").item<int64_t>();
  out_.json["panel"] = Value();
  if (best == no_winner) return;
  const auto mean = file_.read("panel/mean_scores")[best].item<double>();
  const Tensor ends = file_.read("panel/intervals")[best];
  const Tensor lead_ends = file_.read("panel/lead_interval");
  const bool is_too_small = ranked_ < enough_panel_cases;
  out_.json["panel"] =
      Value::Table{{"winner", best},
                   {"model", names_[best]},
                   {"cases", ranked_},
                   {"mean_score", mean},
                   {"interval", Value::array_of(entries_of<double>(ends))},
                   {"runner_up", name_or_null(runner_up)},
                   {"lead", number("panel/lead")},
                   {"lead_interval", Value::array_of(entries_of<double>(lead_ends))},
                   {"too_few_cases", is_too_small}};

  std::string text = std::format("Best single model for the panel: {}, with a mean score of {}{}.",
                                 names_[best], figure(mean), interval(ends));
  if (runner_up != no_winner && number("panel/lead") < 0) {
    text += std::format(" {} does better where both have a score, but was set aside more often.",
                        names_[runner_up]);
  } else if (runner_up != no_winner) {
    text +=
        std::format(" It leads {} by {}{}{}.", names_[runner_up], figure(number("panel/lead")),
                    interval(lead_ends),
                    lead_ends[0].item<double>() <= 0 ? ", which other inputs could reverse" : "");
  }
  if (ranked_ == 1) {
    text += " One case gives no interval.";
  } else if (is_too_small) {
    text += std::format(" {} cases are too few for a reliable interval; use at least {}.", ranked_,
                        enough_panel_cases);
  }
  add_paragraph(text);
}

void RankReporter::add_proxy() {
  const std::vector<int64_t> shape = file_.shape("proxy");
  out_.json["corrected_prediction"] = Value::Table{
      {"file", file_.path().string()}, {"dataset", "proxy"}, {"shape", Value::array_of(shape)}};
  add_paragraph(std::format(
      "Each case's best model is in /winner, and its corrected prediction in /proxy {}.",
      describe(shape)));
}

RankReport report_on_ranking(const Hdf5Reader& ranking) { return RankReporter(ranking).report(); }

}  // namespace residua
