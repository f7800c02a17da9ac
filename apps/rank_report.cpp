#include "apps/rank_report.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ranking/metrics.hpp"
#include "analysis/ranking/misfit.hpp"
#include "analysis/report/table.hpp"
#include "io/result_file.hpp"
#include "rank/error_measures.hpp"
#include "rank/panel.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Longer lists of cases are left to the result file.
constexpr int64_t most_listed = 12;
constexpr const char* coarse_losses = "truth/coarse_loss";

template <class Number>
std::vector<Number> entries_of(const Tensor& vector) {
  const Tensor dense = vector.to(c10::CppTypeToScalarType<Number>::value).contiguous();
  const Number* first = dense.template const_data_ptr<Number>();
  return {first, first + dense.numel()};
}

int64_t count_of(const Tensor& flags) { return flags.sum().item<int64_t>(); }

std::string figure(double number) { return rounded(number, Digits::scientific); }

/// A bound, rounded up to the three digits that are shown.
double rounded_up(double bound) {
  if (bound == 0 || !std::isfinite(bound)) return bound;
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 2);
  return std::ceil(bound / unit) * unit;
}

/// " (95% interval 1.00e-03 to 2.00e-03)", or nothing if there is none. Shape: [2].
std::string interval(const Tensor& ends) {
  if (ends.isnan().any().item<bool>()) return "";
  return std::format(" (95% interval {} to {})", figure(ends[0].item<double>()),
                     figure(ends[1].item<double>()));
}

class Reporter {
 public:
  explicit Reporter(const Hdf5Reader& ranking)
      : file_(ranking),
        settings_(stored_settings(ranking)),
        names_(ranking.read_texts("candidate_names")),
        scores_(ranking.read("scores")),
        winners_(ranking.read("winner", at::kLong)),
        ranked_(count_of(winners_ >= 0)) {}

  RankReport report() && {
    add_standings();
    if (is_settled()) add_decisions();
    add_residual_order();
    add_warnings();
    add_panel();
    add_proxy();
    if (file_.has_group("refined")) add_refinement();
    if (file_.has_group("certificate")) add_certificate();
    if (file_.members("baselines").size() > 1) add_baselines();
    if (file_.has_group("objectives")) add_objectives();
    if (file_.has_group("truth")) add_accuracy();
    if (ranked_ == 0) out_.text.clear();
    return std::move(out_);
  }

 private:
  int64_t cases() const { return scores_.size(0); }
  bool is_settled() const { return file_.has_dataset("decided"); }
  Tensor indices(const std::string& dataset) const { return file_.read(dataset, at::kLong); }
  double number(const std::string& dataset) const { return file_.read(dataset).item<double>(); }
  Value json_indices(const std::string& dataset) const {
    return Value::array_of(entries_of<int64_t>(indices(dataset)));
  }
  Value name_or_null(int64_t model) const { return model < 0 ? Value() : Value(names_[model]); }
  void add_paragraph(const std::string& paragraph) { out_.text += "\n" + wrapped(paragraph); }
  void add_table(const Table& table) { out_.text += "\n" + to_text(table); }

  /// The unordered pairs for which a [C, N, N] dataset says so of (i, j) or of (j, i). The test is
  /// given some of its cases, and the first one's index.
  template <class Test>
  int64_t count_pairs(const std::string& dataset, Test test) const {
    const int64_t size = std::max<int64_t>((1 << 20) / std::ssize(names_) / std::ssize(names_), 1);
    int64_t count = 0;
    for (int64_t c = 0; c < cases(); c += size) {
      const Tensor holds = test(file_.read_rows(dataset, c, std::min(size, cases() - c)), c);
      count += (holds | holds.mT()).triu_(1).count_nonzero().template item<int64_t>();
    }
    return count;
  }

  int64_t count_flagged(const std::string& dataset) const {
    return count_pairs(dataset, [](const Tensor& flags, int64_t) { return flags > 0; });
  }

  void add_standings() {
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

  /// It goes before all else.
  void add_decisions() {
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
    add_paragraph(std::format(
        "{}, at {} times the library's resolution.",
        file_.attributes()["method"] == Value("outright")
            ? "Each case was solved outright, which costs less than correcting the models"
            : "Each case was iterated until its order was settled",
        grids));
  }

  void add_residual_order() {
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

  void list_winners() {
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

  void add_warnings() {
    const Tensor set_aside = indices("set_aside");
    out_.json["set_aside"] = Value::array_of(entries_of<int64_t>(set_aside.sum(0)));
    for (int64_t i = 0; i < std::ssize(names_); ++i) {
      const std::vector<int64_t> where = entries_of<int64_t>(set_aside.select(1, i).nonzero());
      if (where.empty()) continue;
      out_.warnings.push_back(
          std::format("/candidates/{} holds NaN or infinity in {}, and is set aside there",
                      names_[i], describe_cases(where)));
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

  void add_panel() {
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

    std::string text =
        std::format("Best single model for the panel: {}, with a mean score of {}{}.", names_[best],
                    figure(mean), interval(ends));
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
      text += std::format(" {} cases are too few for a reliable interval; use at least {}.",
                          ranked_, enough_panel_cases);
    }
    add_paragraph(text);
  }

  void add_proxy() {
    const std::vector<int64_t> shape = file_.shape("proxy");
    out_.json["corrected_prediction"] = Value::Table{
        {"file", file_.path().string()}, {"dataset", "proxy"}, {"shape", Value::array_of(shape)}};
    add_paragraph(std::format(
        "Each case's best model is in /winner, and its corrected prediction in /proxy {}.",
        describe(shape)));
  }

  void add_refinement() {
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

  void add_certificate() {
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

  /// Adds another way of scoring to a table of choices, and returns the same for JSON.
  Value compare_choice(const std::string& name, const std::string& dataset, Table& table) const {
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

  static Table choice_table(const char* title, const char* kind) {
    return {.title = title, .header = {kind, "best for the panel", "same winner as the scores"}};
  }

  void add_baselines() {
    Table table = choice_table("Baselines", "baseline");
    for (const std::string& name : file_.members("baselines")) {
      out_.json.set("baselines." + name, compare_choice(name, "baselines/" + name, table));
    }
    add_table(table);
  }

  void add_objectives() {
    Table table = choice_table("Other objectives, from the same solve", "objective");
    for (const std::string& name : error_measure_names()) {
      out_.json.set("objectives." + name,
                    compare_choice(name, std::format("objectives/{}/scores", name), table));
    }
    add_table(table);
  }

  /// What to divide these losses by, so that the paper's tolerance becomes each case's own.
  /// Shape: [C, 1].
  Tensor loss_unit(const std::string& losses) const {
    if (!is_settled()) return at::ones({cases(), 1}, at::kDouble);
    const auto median = [&](const std::string& name) {
      return std::get<0>(file_.read(name).nanmedian(1));
    };
    const Tensor unit =
        file_.read("tie_tolerance") / loss_tolerance * median(losses) / median("truth/loss");
    return unit.masked_fill(~(unit > 0) | unit.isinf(), 1).unsqueeze(1);
  }

  /// Counts the decided pairs that the truth orders the other way.
  Value judge_decisions() {
    const Tensor losses = file_.read("truth/loss");
    const auto count = [&](auto test) {
      return count_pairs("decided", [&](const Tensor& flags, int64_t first) {
        const auto gaps = [&](const Tensor& each) {
          const Tensor part = each.narrow(0, first, flags.size(0));
          return (part.unsqueeze(2) - part.unsqueeze(1)) / (part.unsqueeze(2) + part.unsqueeze(1));
        };
        return (flags > 0) & test(gaps(scores_) * gaps(losses));
      });
    };
    const int64_t total = count([](const Tensor& agreement) { return ~agreement.isnan(); });
    const int64_t wrong = count([](const Tensor& agreement) { return agreement < 0; });
    add_paragraph(std::format("Decided pairs in the wrong order: {} of {}.", wrong, total));
    return Value::Table{{"wrong", wrong}, {"total", total}};
  }

  /// Adds a method to a table of accuracy, and returns the same for JSON.
  Value measure(const std::string& name, const std::string& scores, const std::string& losses,
                Table& table) const {
    const bool has_coarse = losses == "truth/loss" && file_.has_dataset(coarse_losses);
    const Tensor unit = loss_unit(losses);
    const CaseMetrics sums = measure_cases(file_.read(scores), file_.read(losses) / unit,
                                           file_.read(has_coarse ? coarse_losses : losses) / unit);
    Value json;
    std::vector<Entry>& row = table.rows.emplace_back(1, name);
    for (const auto& [key, ratio] :
         {std::pair("non_tie_pairs", sums.pairs), std::pair("strict_pairs", sums.strict_pairs),
          std::pair("tolerant_top1", sums.tolerant_top1),
          std::pair("exact_top1", sums.exact_top1)}) {
      const auto correct = static_cast<int64_t>(ratio.sum);
      const auto total = static_cast<int64_t>(ratio.count);
      row.emplace_back(std::format("{} of {}", correct, total));
      json[key] = Value::Table{{"correct", correct}, {"total", total}};
    }
    row.emplace_back(sums.regret.value(), Digits::general);
    json["regret"] = sums.regret.value();
    return json;
  }

  void add_accuracy() {
    const int64_t known = count_of(indices("truth/winner") >= 0);
    Table table{.title = std::format("Accuracy, on the {} of {} cases whose truth is known", known,
                                     cases()),
                .header = {"scores", "non-tie pairs", "strict pairs", "tolerant top-1",
                           "exact top-1", "regret"}};
    Value json = Value::Table{{"cases", known}, {"winner", json_indices("truth/winner")}};
    json.set("shared_response", measure("shared response", "scores", "truth/loss", table));
    if (file_.has_group("refined"))
      json.set("refined", measure("refined", "refined/scores", "truth/loss", table));
    for (const std::string& name : file_.members("baselines")) {
      json.set("baselines." + name, measure(name, "baselines/" + name, "truth/loss", table));
    }
    if (file_.has_group("truth/objectives")) {
      for (const std::string& name : error_measure_names()) {
        json.set("objectives." + name,
                 measure("objective " + name, std::format("objectives/{}/scores", name),
                         "truth/objectives/" + name, table));
      }
    }
    if (file_.has_dataset(coarse_losses)) {
      const int64_t doubtful =
          measure_cases(scores_, file_.read("truth/loss") / loss_unit("truth/loss"),
                        file_.read(coarse_losses) / loss_unit("truth/loss"))
              .indeterminate_pairs;
      json["indeterminate_pairs"] = doubtful;
      table.notes.push_back(std::format(
          "Indeterminate pairs, which /truth and /truth_coarse leave in doubt: {}. They count as "
          "errors.",
          doubtful));
    }
    add_table(table);
    if (is_settled()) json["decided_pairs"] = judge_decisions();

    const Tensor judged = file_.read("truth/proxy_loss").isnan().logical_not();
    const auto mean = [&](const Tensor& values) {
      return values.index({judged}).mean().item<double>();
    };
    const Tensor losses = file_.read("truth/loss");
    const double proxy_loss = mean(file_.read("truth/proxy_loss"));
    const double best_loss = mean(losses.masked_fill(losses.isnan(), HUGE_VAL).amin(1));
    const double inside = mean(file_.read("truth/proxy_error_inside").square());
    json.merge(Value::Table{
        {"proxy_loss", proxy_loss}, {"proxy_loss_inside", inside}, {"best_model_loss", best_loss}});
    out_.json["accuracy"] = json;
    add_paragraph(std::format(
        "The corrected prediction's mean loss is {}, of which {} lies in the comparison "
        "subspace and can change a ranking. The best model of each case has {}.",
        figure(proxy_loss), figure(inside), figure(best_loss)));
  }

  const Hdf5Reader& file_;
  Value settings_;
  std::vector<std::string> names_;
  Tensor scores_;
  Tensor winners_;
  int64_t ranked_;
  RankReport out_;
};

}  // namespace

RankReport report_on_ranking(const Hdf5Reader& ranking) { return Reporter(ranking).report(); }

std::string describe_cases(const std::vector<int64_t>& cases) {
  std::vector<std::string> listed;
  for (const int64_t index : std::span(cases).first(std::min(std::ssize(cases), most_listed))) {
    listed.push_back(std::to_string(index));
  }
  const std::size_t left_out = cases.size() - listed.size();
  return (cases.size() == 1 ? "case " : "cases ") + join(listed) +
         (left_out > 0 ? std::format(" and {} more", left_out) : "");
}

}  // namespace residua
