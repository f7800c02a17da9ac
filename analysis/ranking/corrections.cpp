#include "analysis/ranking/corrections.hpp"

#include <format>
#include <map>

#include "analysis/ranking/sample.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// One library's cases that have a proxy, each a row of the columns below.
using CorrectedCases = std::vector<Tensor>;

enum Column : int8_t {
  proxy_loss,
  best_loss,
  error_cut,
  inside_cut,
  alpha,
  best_model,
  trajectory_cut,
  trajectory_lead,
  columns
};

Tensor read_cases(const Observation& batch) {
  const Hdf5Reader errors = open_result(batch.files.at("errors"), "proxy-errors");
  const auto norm_of = [&](const std::string& field) {
    return errors.read(field + "/inside").hypot(errors.read(field + "/perpendicular"));
  };
  const Tensor proxy = norm_of("proxy");
  const auto over_all_frames = [&](const std::string& whose) {
    const std::string name = "trajectory/" + whose;
    return errors.has_dataset(name) ? errors.read(name) : at::full_like(proxy, NAN);
  };
  const Tensor losses = open_result(batch.files.at("truth"), "true-losses").read("fine");
  const Tensor rows =
      at::stack({proxy.square(), losses.nan_to_num(INFINITY).amin(1), norm_of("anchor") / proxy,
                 errors.read("anchor/inside") / errors.read("proxy/inside"),
                 open_result(batch.files.at("ranking"), "ranking").read("correction/alpha"),
                 losses.nan_to_num(INFINITY).argmin(1).to(at::kDouble),
                 over_all_frames("anchor") / over_all_frames("proxy"),
                 over_all_frames("best") / over_all_frames("proxy")},
                1);
  return rows.index({proxy.isnan().logical_not()});
}

int64_t count_of(const Tensor& mask) { return mask.sum().item<int64_t>(); }

Entry mean_loss(const Tensor& values) { return {values.mean().item<double>(), Digits::scientific}; }

Entry median_of(const Tensor& values) {
  return {values.numel() > 0 ? values.nanquantile(0.5).item<double>() : undefined, Digits::general};
}

Entry commonest_share(const Tensor& models) {
  if (models.numel() == 0) return {undefined, Digits::percent};
  return {models.to(at::kLong).bincount().max().item<double>() / models.numel(), Digits::percent};
}

}  // namespace

std::vector<Table> correction_tables(const StudyResults& study) {
  std::map<std::string, CorrectedCases> libraries;
  std::map<std::string, int64_t> planned;
  bool backtracks = false;
  for (const Observation& batch : study.observations) {
    if (!batch.files.contains("errors")) continue;
    CorrectedCases& cases =
        libraries.try_emplace(text_at(batch, "library"), 1, at::empty({0, columns}, at::kDouble))
            .first->second;
    planned[text_at(batch, "library")] += count_at(batch, "cases");
    if (is_readable(batch)) cases.push_back(read_cases(batch));
    backtracks = backtracks || text_at(batch, "physics") == "compressible";
  }
  if (libraries.empty()) return {};

  Table errors{
      .name = "proxy",
      .title = "The proxy as a solution, against the finer reference",
      .header = {"library", "cases", "proxy loss", "best loss", "proxy is best", "error cut",
                 "D-error cut", "best fixed model"},
      .notes = {
          "Losses are means over the scored cases of all strata, the best being that "
          "of each case's best model. A cut is the median of the anchor's error "
          "over the proxy's. The D-error lies in the span of the models' "
          "differences, and alone can change a decision. The best fixed model's top-1 is that "
          "of always choosing the one that, in hindsight, wins most often."}};
  Table whole{.name = "trajectories",
              .title = "The same over all frames",
              .header = {"library", "cases", "error cut", "best model over proxy", "proxy is best"},
              .notes = {"Medians of ratios of errors: the anchor's over the proxy's, and the best "
                        "model's over the proxy's."}};
  Table steps{.name = "backtracking",
              .title = "How much of the correction was admissible",
              .header = {"library", "cases", "full step", "shortened", "uncorrected"},
              .notes = {"A step must keep density and pressure positive, and not raise the "
                        "residual. An uncorrected case is ranked by its anchor."}};
  for (const auto& [name, batches] : libraries) {
    const Tensor table = at::cat(batches).t();
    const int64_t cases = table.size(1);
    Entry counted(cases);
    if (cases < planned.at(name)) {
      counted.remark = std::format("{} more unscored or missing", planned.at(name) - cases);
    }
    errors.rows.push_back({name, counted, mean_loss(table[proxy_loss]), mean_loss(table[best_loss]),
                           count_of(table[proxy_loss] <= table[best_loss]),
                           median_of(table[error_cut]), median_of(table[inside_cut]),
                           commonest_share(table[best_model])});
    if (count_of(table[trajectory_cut].isnan()) < cases) {
      whole.rows.push_back({name, counted, median_of(table[trajectory_cut]),
                            median_of(table[trajectory_lead]),
                            count_of(table[trajectory_lead] >= 1)});
    }
    const int64_t full = count_of(table[alpha] == 1);
    const int64_t none = count_of(table[alpha] == 0);
    steps.rows.push_back({name, counted, full, cases - full - none, none});
  }
  std::vector<Table> tables{errors};
  if (!whole.rows.empty()) tables.push_back(whole);
  if (backtracks) tables.push_back(steps);
  return tables;
}

}  // namespace residua
