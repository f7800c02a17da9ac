// The sections of a ranking's report for --refine, --certify, --baselines and --objectives.

#include <cmath>

#include "apps/rank_reporter.hpp"
#include "rank/error_measures.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// A bound, rounded up to the three digits that are shown.
double rounded_up(double bound) {
  if (bound == 0 || !std::isfinite(bound)) return bound;
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 2);
  return std::ceil(bound / unit) * unit;
}

}  // namespace

void RankReporter::add_refinement() {
  const int64_t trusted = count_flagged("refined/trusted");
  const Tensor refined = indices("refined/winner");
  const Tensor trusted_winners = indices("refined/trusted_winner");
  const int64_t changed = count_of((refined != winners_) & (refined >= 0));
  out_.json["refined"] = Value::Table{{"winner", json_indices("refined/winner")},
                                      {"trusted_winner", json_indices("refined/trusted_winner")},
                                      {"trusted_pairs", trusted},
                                      {"pairs", scored_pairs(scores_)}};
  std::string text = std::format(
      "Second step: {} of {} pairs and {} of {} winners are trusted, and /refined/scores changes "
      "{} of the winners.",
      trusted, scored_pairs(scores_), count_of(trusted_winners >= 0), ranked_, changed);
  if (const Tensor doubtful = ((trusted_winners < 0) & (winners_ >= 0)).nonzero();
      doubtful.numel() > 0) {
    text += std::format(" The winner is in doubt in {}.",
                        describe_cases(entries_of<int64_t>(doubtful)));
  }
  add_paragraph(text +
                (is_settled()
                     ? " Trust is an estimate, not a proof."
                     : " Trust is an estimate of the linearisation error alone, not a proof."));
}

void RankReporter::add_certificate() {
  const int64_t decided =
      count_pairs("certificate/upper", [](const Tensor& upper, int64_t) { return upper < 0; });
  const Tensor strict = indices("certificate/winner");
  const Tensor tolerant = indices("certificate/tolerant_winner");
  const Tensor regrets = file_.read("certificate/regret_bound");
  Table table{.title = "Certificate, for the solution on this grid",
              .header = {"case", "verdict", "safest model", "regret at most"},
              .label_columns = 3};
  Value::Array least_regrets;
  for (int64_t c = 0; c < cases(); ++c) {
    const auto proved = tolerant[c].item<int64_t>();
    const int64_t safest = proved == no_winner ? best_scored(regrets[c]) : proved;
    const double regret = safest == no_winner ? NAN : regrets[c][safest].item<double>();
    least_regrets.emplace_back(regret);
    if (cases() > most_listed || safest == no_winner) continue;
    const char* decision = strict[c].item<int64_t>() >= 0 ? "certified"
                           : proved >= 0                  ? "tolerant"
                                                          : "abstains";
    table.rows.push_back({c, decision, names_[safest], figure(rounded_up(regret))});
  }
  out_.json["certificate"] =
      Value::Table{{"winner", json_indices("certificate/winner")},
                   {"tolerant_winner", json_indices("certificate/tolerant_winner")},
                   {"regret_bound", least_regrets},
                   {"decided_pairs", decided},
                   {"pairs", scored_pairs(scores_)}};
  if (!table.rows.empty()) add_table(table);
  const Value& tolerance = settings_.at("certify.tolerance");
  std::string text = std::format(
      "For this equation on this grid, the certificate proves the order of {} of {} pairs, the "
      "winner in {} of {} cases, and a "
      "regret within {} in {}; it abstains in {}. It proves nothing about data from another "
      "grid, solver or equation.",
      decided, scored_pairs(scores_), count_of(strict >= 0), ranked_,
      tolerance.is_number() ? describe(tolerance) : "the tie tolerance", count_of(tolerant >= 0),
      ranked_ - count_of(tolerant >= 0));
  if (const Tensor overruled = ((strict >= 0) & (strict != winners_)).nonzero();
      overruled.numel() > 0) {
    text += std::format(
        " In {} it proves another model than the scores' winner{}.",
        describe_cases(entries_of<int64_t>(overruled)),
        is_settled() ? ", which is judged on other grids too" : ": rely on /certificate/winner");
  }
  add_paragraph(text);
}

Value RankReporter::compare_choice(const std::string& name, const std::string& dataset,
                                   Table& table) const {
  const Tensor scores = file_.read(dataset);
  const Standing first = standings(scores).front();
  const int64_t best = std::isnan(first.mean_score) ? no_winner : first.candidate;
  int64_t same = 0;
  for (int64_t c = 0; c < cases(); ++c) {
    const int64_t winner = best_scored(scores[c]);
    same += winner != no_winner && winner == winners_[c].item<int64_t>();
  }
  table.rows.push_back({name, best == no_winner ? "-" : names_[best],
                        best == no_winner ? "-" : std::format("{} of {}", same, ranked_)});
  return Value::Table{{"model", name_or_null(best)}, {"same_winner", same}};
}

Table RankReporter::choice_table(const char* title, const char* kind) {
  return {.title = title, .header = {kind, "best for the panel", "same winner as the scores"}};
}

void RankReporter::add_baselines() {
  Table table = choice_table("Baselines", "baseline");
  for (const std::string& name : file_.members("baselines")) {
    out_.json.set("baselines." + name, compare_choice(name, "baselines/" + name, table));
  }
  add_table(table);
}

void RankReporter::add_objectives() {
  Table table = choice_table("Other objectives, from the same solve", "objective");
  for (const std::string& name : error_measure_names()) {
    out_.json.set("objectives." + name,
                  compare_choice(name, std::format("objectives/{}/scores", name), table));
  }
  add_table(table);
}

}  // namespace residua
