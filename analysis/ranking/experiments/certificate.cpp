#include <array>
#include <cmath>
#include <format>

#include "analysis/ranking/experiments/certificate_counts.hpp"
#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "rank/decisions.hpp"

namespace residua {
namespace {

constexpr std::array interval_names = {"symmetric", "centred", "intersected"};
constexpr std::array discrepancy_parts = {std::pair("whole", "whole field"),
                                          std::pair("inside", "within D")};

/// The cases of a batch, each without the models that it set aside.
class CertifiedBatch {
 public:
  explicit CertifiedBatch(const Observation& batch)
      : ranking_(open_role(batch, "ranking")),
        intersection_(open_role(batch, "intersection")),
        same_grid_(open_role(batch, "same_grid")),
        truth_(open_role(batch, "truth")) {}

  /// In the order of `interval_names`.
  std::array<GapBounds, interval_names.size()> bounds(int64_t row) const {
    const GapBounds centred = bounds_in(ranking_, row);
    return {symmetric_bounds(centred), centred, bounds_in(intersection_, row)};
  }

  TrueGaps true_gaps(int64_t row) const {
    const auto gaps = [&](const char* name) {
      const Tensor losses = truth_.read_rows(name, row, 1);
      return usable_pairs(losses.t() - losses, row);
    };
    return {.same_grid = usable_pairs(same_grid_.read_rows("gaps", row, 1)[0], row),
            .fine = gaps("fine"),
            .coarse = gaps("coarse")};
  }

 private:
  Tensor usable_pairs(const Tensor& pairs, int64_t row) const {
    const Tensor usable = (ranking_.read_rows("set_aside", row, 1)[0] == 0).nonzero().flatten();
    if (usable.numel() == 0) return pairs;
    return pairs.index_select(0, usable).index_select(1, usable);
  }

  GapBounds bounds_in(const Hdf5Reader& file, int64_t row) const {
    const auto read = [&](const std::string& name) {
      return usable_pairs(file.read_rows("certificate/" + name, row, 1)[0], row);
    };
    return {
        .lower = read("lower"), .upper = read("upper"), .gap = read("gap"), .bound = read("bound")};
  }

  Hdf5Reader ranking_;
  Hdf5Reader intersection_;
  Hdf5Reader same_grid_;
  Hdf5Reader truth_;
};

using CountsByInterval = std::array<CertificateCounts, interval_names.size()>;

Table decisions_table(const CountsByInterval& counts, double tolerance) {
  Table table{
      .name = "certified",
      .title = "Decisions certified for the solution on the task grid",
      .header = {"intervals", "cases", "strict winners", "tolerant winners", "pairs",
                 "certified pairs", "bound/margin"},
      .notes = {std::format("A tolerant winner is within {} of the best. Intersected are the "
                            "centred intervals from the mean, the medoid and the second step. "
                            "Bound/margin is the largest half width of an interval over its "
                            "centre's distance from zero; below 1, every pair is decided.",
                            tolerance)}};
  for (std::size_t k = 0; k < counts.size(); ++k) {
    const CertificateCounts& each = counts[k];
    table.rows.push_back({interval_names[k],
                          each.cases,
                          each.strict_winners,
                          each.tolerant_winners,
                          each.pairs,
                          each.certified_pairs,
                          {each.largest_ratio, Digits::general}});
  }
  return table;
}

Table margins_table(const CountsByInterval& counts) {
  Table table{.name = "bound_margins",
              .title = "Share of pairs whose bound over margin is at most a given ratio",
              .header = {"ratio"},
              .notes = {"A pair is certified below 1."}};
  table.header.insert(table.header.end(), interval_names.begin(), interval_names.end());
  for (int k = 0; k < std::ssize(counts.front().ratios_up_to); ++k) {
    auto& row =
        table.rows.emplace_back(1, Entry(std::pow(10, least_exponent + k), Digits::scientific));
    for (const CertificateCounts& each : counts) {
      row.emplace_back(static_cast<double>(each.ratios_up_to.at(k)) / each.pairs, Digits::percent);
    }
  }
  return table;
}

Table checks_table(const CountsByInterval& counts) {
  Table table{
      .name = "checks",
      .title = "Certified decisions, checked",
      .header = {"against", "intervals", "wrong pairs", "indeterminate pairs", "wrong winners"},
      .notes = {"The certificate rules out a wrong decision against the same-grid "
                "solution. It promises nothing about the reference, which solves the "
                "equation on finer grids."},
      .label_columns = 2};
  for (const auto& [name, truth] : {std::pair("same grid", &CertificateCounts::same_grid),
                                    std::pair("reference", &CertificateCounts::reference)}) {
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const DecisionErrors& each = counts[k].*truth;
      table.rows.push_back({name, interval_names[k], each.wrong_pairs, each.indeterminate_pairs,
                            each.wrong_winners});
    }
  }
  return table;
}

Table discrepancy_table(const StudyResults& study) {
  Table table{.name = "discrepancy",
              .title = "Distance from the same-grid solution to the finer reference",
              .header = {"part", "least", "median", "largest"},
              .notes = {"Only the part within D, the span of the models' differences, can "
                        "overturn a certified decision."}};
  for (const auto& [part, name] : discrepancy_parts) {
    std::vector<Tensor> norms = {at::full({1}, undefined, at::kDouble)};
    for (const Observation& batch : study.observations) {
      if (!is_readable(batch)) continue;
      norms.push_back(open_role(batch, "same_grid").read(std::string("discrepancy/") + part));
    }
    std::vector<Entry>& row = table.rows.emplace_back(1, name);
    for (const double level : {0.0, 0.5, 1.0}) {
      row.emplace_back(at::cat(norms).nanquantile(level).item<double>(), Digits::scientific);
    }
  }
  return table;
}

}  // namespace

Section certificate_section(const StudyResults& study) {
  const double tolerance = study.report.at("tolerance").number();
  CountsByInterval counts;
  MethodGroups scores("library", {"shared response"});
  for (const Observation& batch : study.observations) {
    scores.count(text_at(batch, "library"), batch);
    if (!is_readable(batch)) continue;
    scores.add(text_at(batch, "library"), batch, {open_role(batch, "ranking").read("scores")});
    const CertifiedBatch cases(batch);
    for (int64_t row = 0; row < count_at(batch, "cases"); ++row) {
      const TrueGaps truth = cases.true_gaps(row);
      for (std::size_t k = 0; const GapBounds& bounds : cases.bounds(row)) {
        counts[k++].add(bounds, truth, tolerance);
      }
    }
  }
  return {.tables = {decisions_table(counts, tolerance), margins_table(counts),
                     checks_table(counts), discrepancy_table(study), scores.cases()}};
}

}  // namespace residua
