#include "analysis/ranking/sample.hpp"

#include <format>

#include "rank/scores.hpp"

namespace residua {

bool is_readable(const Observation& batch) {
  return batch.state == TaskState::done || batch.state == TaskState::diverged;
}

std::string text_at(const Observation& batch, const std::string& axis) {
  return describe(batch.coordinate(axis));
}

int64_t count_at(const Observation& batch, const std::string& axis) {
  return batch.coordinate(axis).as<int64_t>();
}

std::vector<Ratio>& InputSample::at(const Observation& batch, int64_t row) {
  auto& stratum = inputs_[{text_at(batch, "physics"), text_at(batch, "stratum")}];
  return stratum.try_emplace(count_at(batch, "first_case") + row, ratios_).first->second;
}

std::vector<Estimate> InputSample::estimate(const Figures& figures) const {
  std::vector<int64_t> strata;
  std::vector<const std::vector<Ratio>*> clusters;
  for (int64_t stratum = 0; const auto& [name, inputs] : inputs_) {
    for (const auto& [number, sums] : inputs) {
      strata.push_back(stratum);
      clusters.push_back(&sums);
    }
    ++stratum;
  }
  const auto pooled_figures = [&](std::span<const double> counts) {
    std::vector<Ratio> pooled(ratios_);
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      if (counts[i] == 0) continue;
      for (std::size_t k = 0; k < ratios_; ++k) pooled[k].add((*clusters[i])[k], counts[i]);
    }
    std::vector<double> values;
    values.reserve(ratios_);
    for (const Ratio& ratio : pooled) values.push_back(ratio.value());
    return figures(values);
  };
  return bootstrap(strata, pooled_figures, RandomStream(0).child("ranking"));
}

std::string CaseCounts::shortfall() const {
  return measured < planned ? std::format("{} of {} cases", measured, planned) : "";
}

Entry CaseCounts::missing() const {
  Entry entry(planned - measured);
  if (measured < planned && batches.done < batches.total()) {
    entry.remark = "batches: " + batches.shortfall();
  }
  return entry;
}

void MethodSample::count(const Observation& batch) {
  counts_.batches.add(batch.state);
  counts_.planned += count_at(batch, "cases");
}

void MethodSample::add(const Observation& batch, const std::vector<Tensor>& scores,
                       const Tensor& fine, const Tensor& coarse) {
  for (int64_t row = 0; row < fine.size(0); ++row) {
    std::vector<Ratio>& sums = sums_.at(batch, row);
    for (std::size_t method = 0; method < methods_; ++method) {
      if (!scores.at(method).defined()) continue;
      const Tensor own = scores[method][row];
      const CaseMetrics measured = measure_case(own, fine[row], coarse[row]);
      for (std::size_t m = 0; m < ranking_metrics.size(); ++m) {
        sums[method * ranking_metrics.size() + m].add(measured.*ranking_metrics[m].ratio);
      }
      if (method > 0) continue;
      ++counts_.measured;
      counts_.unscored += best_scored(own) == no_winner;
      counts_.short_of_a_model += best_scored(own) != winner_of(own);
      counts_.non_tie_pairs += static_cast<int64_t>(measured.pairs.count);
      counts_.indeterminate_pairs += measured.indeterminate_pairs;
      counts_.indeterminate_winners += measured.indeterminate_winner;
    }
  }
}

std::vector<MethodSample::Figures> MethodSample::estimate() const {
  constexpr std::size_t metrics = ranking_metrics.size();
  const std::vector<Estimate> estimates = sums_.estimate([](const std::vector<double>& ratios) {
    std::vector<double> figures = ratios;
    for (std::size_t k = 0; k < ratios.size(); ++k) {
      figures.push_back(ratios[k % metrics] - ratios[k]);
    }
    return figures;
  });
  std::vector<Figures> by_method(methods_);
  for (std::size_t k = 0; k < methods_ * metrics; ++k) {
    by_method[k / metrics].own[k % metrics] = estimates[k];
    by_method[k / metrics].deficit[k % metrics] = estimates[methods_ * metrics + k];
  }
  return by_method;
}

std::vector<Entry> counts_row(const std::string& label, const CaseCounts& counts) {
  Entry cases(counts.planned);
  if (counts.short_of_a_model > 0) {
    cases.remark = std::format("{} with a model set aside", counts.short_of_a_model);
  }
  return {label,
          cases,
          counts.missing(),
          counts.unscored,
          counts.non_tie_pairs,
          counts.indeterminate_pairs,
          counts.indeterminate_winners};
}

Table counts_table(const std::string& label) {
  return {.name = "cases",
          .title = "Cases behind these figures",
          .header = {label, "cases", "missing", "unscored", "non-tie pairs", "indeterminate pairs",
                     "indeterminate top-1"},
          .notes = {"Missing cases, whose tasks failed or have not run, are in no figure. "
                    "Unscored cases, and what the two references leave indeterminate, count as "
                    "errors. A model with NaN in a case is set aside, and the others are compared "
                    "without it."}};
}

}  // namespace residua
