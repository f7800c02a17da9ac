// The section of a ranking's report for --truth.

#include <cmath>

#include "analysis/ranking/metrics.hpp"
#include "apps/rank_reporter.hpp"
#include "rank/error_measures.hpp"

namespace residua {
namespace {

constexpr const char* coarse_losses = "truth/coarse_loss";

}  // namespace

Tensor RankReporter::loss_unit(const std::string& losses) const {
  if (!is_settled()) return at::ones({cases(), 1}, at::kDouble);
  const auto median = [&](const std::string& name) {
    return std::get<0>(file_.read(name).nanmedian(1));
  };
  const Tensor unit =
      file_.read("tie_tolerance") / loss_tolerance * median(losses) / median("truth/loss");
  return unit.masked_fill(~(unit > 0) | unit.isinf(), 1).unsqueeze(1);
}

Value RankReporter::judge_decisions() {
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

Value RankReporter::measure(const std::string& name, const std::string& scores,
                            const std::string& losses, Table& table) const {
  const bool has_coarse = losses == "truth/loss" && file_.has_dataset(coarse_losses);
  const Tensor unit = loss_unit(losses);
  const CaseMetrics sums = measure_cases(file_.read(scores), file_.read(losses) / unit,
                                         file_.read(has_coarse ? coarse_losses : losses) / unit);
  Value json;
  std::vector<Entry>& row = table.rows.emplace_back(1, name);
  for (const auto& [key, ratio] :
       {std::pair("non_tie_pairs", sums.pairs), std::pair("strict_pairs", sums.strict_pairs),
        std::pair("tolerant_top1", sums.tolerant_top1), std::pair("exact_top1", sums.exact_top1)}) {
    const auto correct = static_cast<int64_t>(ratio.sum);
    const auto total = static_cast<int64_t>(ratio.count);
    row.emplace_back(std::format("{} of {}", correct, total));
    json[key] = Value::Table{{"correct", correct}, {"total", total}};
  }
  row.emplace_back(sums.regret.value(), Digits::general);
  json["regret"] = sums.regret.value();
  return json;
}

void RankReporter::add_accuracy() {
  const int64_t known = count_of(indices("truth/winner") >= 0);
  Table table{
      .title = std::format("Accuracy, on the {} of {} cases whose truth is known", known, cases()),
      .header = {"scores", "non-tie pairs", "strict pairs", "tolerant top-1", "exact top-1",
                 "regret"}};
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
  add_paragraph(
      std::format("The corrected prediction's mean loss is {}, of which {} lies in the comparison "
                  "subspace and can change a ranking. The best model of each case has {}.",
                  figure(proxy_loss), figure(inside), figure(best_loss)));
}

}  // namespace residua
