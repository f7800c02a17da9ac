#include <set>

#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "rank/error_measures.hpp"

namespace residua {
namespace {

const std::vector<std::string> choosers = {"rescored", "terminal score", "medoid", "raw residual"};
const std::string pooled = "all";

/// A physics and an objective.
using ObjectiveKey = std::pair<std::string, std::string>;

/// An objective has nothing to measure on some grids, and is then NaN in every case.
std::set<ObjectiveKey> measurable_objectives(const StudyResults& study) {
  std::set<ObjectiveKey> keys;
  for (const Observation& batch : study.observations) {
    if (!is_readable(batch)) continue;
    const Hdf5Reader central = open_role(batch, "medoid");
    for (const std::string& name : error_measure_names()) {
      if (central.read(name).isfinite().any().item<bool>()) {
        keys.emplace(text_at(batch, "physics"), name);
      }
    }
  }
  return keys;
}

class ObjectiveResults {
 public:
  explicit ObjectiveResults(const StudyResults& study)
      : measurable_(measurable_objectives(study)), terminal_("physics", {"terminal score"}) {}

  void add(const Observation& batch) {
    const std::string physics = text_at(batch, "physics");
    physics_.insert(physics);
    terminal_.count(physics, batch);
    if (!is_readable(batch)) return;
    const Hdf5Reader ranking = open_role(batch, "ranking");
    const Hdf5Reader central = open_role(batch, "medoid");
    const Hdf5Reader judged = open_role(batch, "objectives");
    const Tensor terminal = ranking.read("scores");
    const Tensor raw = ranking.read("baselines/raw_residual");
    terminal_.add(physics, batch, {terminal});
    for (const std::string& name : error_measure_names()) {
      if (!measurable_.contains({physics, name})) continue;
      const std::vector scores = {ranking.read("objectives/" + name + "/scores"), terminal,
                                  central.read(name), raw};
      const Tensor truth = judged.read(name);
      for (const std::string& row : {name, pooled}) {
        samples_.try_emplace({physics, row}, choosers.size())
            .first->second.add(batch, scores, truth, truth);
      }
    }
  }

  std::vector<Table> tables() const {
    Table winners{.name = "top_1",
                  .title = "Exact top-1 under each objective",
                  .header = {"physics", "objective"},
                  .notes = {"Rescored measures each objective from the corrected state, with no "
                            "new solve, and medoid from the uncorrected medoid. The terminal score "
                            "and the raw residual make one choice for all objectives. True values "
                            "come from the finer reference alone. A dash marks an objective with "
                            "nothing to measure."},
                  .label_columns = 2};
    winners.header.insert(winners.header.end(), choosers.begin(), choosers.end());
    Table pairs{.name = "pairs",
                .title = "Strict pairs under each objective",
                .header = winners.header,
                .label_columns = 2};
    std::vector<std::string> names = error_measure_names();
    names.push_back(pooled);
    for (const std::string& physics : physics_) {
      for (const std::string& name : names) {
        const auto found = samples_.find({physics, name});
        const std::vector<MethodSample::Figures> figures =
            found == samples_.end() ? std::vector<MethodSample::Figures>(choosers.size())
                                    : found->second.estimate();
        winners.rows.push_back(row_of({physics, name}, figures, &CaseMetrics::exact_top1));
        pairs.rows.push_back(row_of({physics, name}, figures, &CaseMetrics::strict_pairs));
      }
    }
    Table cases = terminal_.cases();
    cases.notes.emplace_back("Ties and indeterminate pairs here are those of the terminal loss.");
    return {winners, pairs, cases};
  }

 private:
  static std::vector<Entry> row_of(const ObjectiveKey& key,
                                   const std::vector<MethodSample::Figures>& figures,
                                   Ratio CaseMetrics::* metric) {
    std::vector<Entry> row = {key.first, key.second};
    for (const MethodSample::Figures& each : figures) {
      row.emplace_back(each.own[place_of(metric)], Digits::percent);
    }
    return row;
  }

  std::set<ObjectiveKey> measurable_;
  std::set<std::string> physics_;
  std::map<ObjectiveKey, MethodSample> samples_;
  MethodGroups terminal_;
};

}  // namespace

Section objectives_section(const StudyResults& study) {
  ObjectiveResults results(study);
  for (const Observation& batch : study.observations) results.add(batch);
  return {.tables = results.tables()};
}

}  // namespace residua
