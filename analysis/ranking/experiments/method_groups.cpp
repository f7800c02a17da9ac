#include "analysis/ranking/experiments/method_groups.hpp"

#include <algorithm>

#include "io/result_file.hpp"
#include "rank/scores.hpp"

namespace residua {

Hdf5Reader open_role(const Observation& batch, const std::string& role) {
  return open_result(batch.files.at(role), "");
}

double median_among(const std::vector<Tensor>& parts) {
  return parts.empty() ? undefined : at::cat(parts).nanquantile(0.5).item<double>();
}

std::size_t place_of(Ratio CaseMetrics::* metric) {
  return std::ranges::find(ranking_metrics, metric, &RankingMetric::ratio) -
         ranking_metrics.begin();
}

MethodGroups::Group& MethodGroups::group_named(const std::string& name) {
  return groups_.try_emplace(name, methods_.size()).first->second;
}

void MethodGroups::count(const std::string& group, const Observation& batch) {
  group_named(group).sample.count(batch);
}

void MethodGroups::add(const std::string& group, const Observation& batch,
                       const std::vector<Tensor>& scores, const Tensor& fine,
                       const Tensor& coarse) {
  Group& sums = group_named(group);
  sums.sample.add(batch, scores, fine, coarse);
  for (std::size_t k = 0; k < methods_.size(); ++k) {
    for (int64_t row = 0; scores[k].defined() && row < fine.size(0); ++row) {
      const int64_t chosen = best_scored(scores[k][row]);
      ++sums.choices[k].cases;
      sums.choices[k].unscored += chosen == no_winner;
      sums.choices[k].agreeing += chosen != no_winner && chosen == best_scored(scores[0][row]);
    }
  }
}

void MethodGroups::add(const std::string& group, const Observation& batch,
                       const std::vector<Tensor>& scores) {
  const Hdf5Reader truth = open_role(batch, "truth");
  add(group, batch, scores, truth.read("fine"), truth.read("coarse"));
}

Table MethodGroups::fill(Table table, const std::string& method_label,
                         const std::vector<Ratio CaseMetrics::*>& metrics) const {
  table.header = {label_, method_label};
  table.label_columns = 2;
  std::vector<std::size_t> places;
  for (const auto metric : metrics) {
    places.push_back(place_of(metric));
    table.header.emplace_back(ranking_metrics[places.back()].name);
  }
  table.header.insert(table.header.end(), {"cases", "same winner", "unscored"});

  for (const auto& [name, group] : groups_) {
    const std::vector<MethodSample::Figures> figures = group.sample.estimate();
    for (std::size_t k = 0; k < methods_.size(); ++k) {
      const Choices& choices = group.choices[k];
      if (k > 0 && choices.cases == 0) continue;
      std::vector<Entry>& row = table.rows.emplace_back(std::vector<Entry>{name, methods_[k]});
      for (const std::size_t m : places)
        row.emplace_back(figures[k].own[m], ranking_metrics[m].digits);
      row.emplace_back(choices.cases).remark = group.sample.counts().shortfall();
      row.insert(row.end(), {choices.agreeing, choices.unscored});
    }
  }
  return table;
}

Table MethodGroups::cases() const {
  Table table = counts_table(label_);
  for (const auto& [name, group] : groups_) {
    table.rows.push_back(counts_row(name, group.sample.counts()));
  }
  return table;
}

}  // namespace residua
