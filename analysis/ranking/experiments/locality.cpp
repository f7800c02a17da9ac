#include "analysis/ranking/experiments/locality.hpp"

#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/statistics/detection.hpp"

namespace residua {
namespace {

/// The pairs of one physics and kind of network, batch by batch.
struct PairGaps {
  std::vector<Tensor> localities{};
  /// Each holds the gaps on the task grid, to first order on the finer one, and there. Shape: [3,
  /// n].
  std::vector<Tensor> gaps{};

  void add(const Hdf5Reader& screen) {
    const Tensor distances = screen.read("distances");
    const Tensor drifts = screen.read("error_drift");
    const Tensor finer = screen.read("fine_scores");
    localities.push_back((drifts / distances).flatten());
    // |e + d|^2 = |e|^2 + 2 <e, d> + |d|^2, where e = q - y_i and d is its drift.
    const Tensor scores = at::stack({distances.square(), finer - drifts.square(), finer});
    const Tensor pairs = at::tril_indices(scores.size(2), scores.size(2), -1);
    const Tensor all =
        (scores.index_select(2, pairs[0]) - scores.index_select(2, pairs[1])).flatten(1);
    gaps.push_back(all.index_select(1, all.isfinite().all(0).nonzero().flatten()));
  }
};

}  // namespace

Table locality_table(const StudyResults& study) {
  std::map<std::pair<std::string, std::string>, PairGaps> groups;
  for (const Observation& batch : study.observations) {
    if (!is_readable(batch)) continue;
    const Hdf5Reader screen = open_role(batch, "screen");
    if (!screen.has_dataset("error_drift")) continue;
    groups[{text_at(batch, "physics"), text_at(batch, "network")}].add(screen);
  }
  Table table{.name = "locality",
              .title = "Foretelling the pairs whose order changes on the finer grid",
              .header = {"physics", "network", "locality", "order changed", "AUROC, margin",
                         "AUROC, first order", "AUPRC, margin", "AUPRC, first order"},
              .notes = {"Locality is the median drift of q - y between the grids, over its length. "
                        "The smaller that is, the better the first-order change of the scores "
                        "should foretell. A dash stands where no order changed."},
              .label_columns = 2};
  for (const auto& [group, pairs] : groups) {
    const Tensor gaps = at::cat(pairs.gaps, 1);
    const Tensor has_changed = gaps[0] * gaps[2] < 0;
    const Detection margin = detection_of(-gaps[0].abs(), has_changed);
    const Detection first_order = detection_of(-gaps[0].sign() * gaps[1], has_changed);
    table.rows.push_back({group.first,
                          group.second,
                          {median_among(pairs.localities), Digits::scientific},
                          has_changed.sum().item<int64_t>(),
                          {margin.roc_area, Digits::general},
                          {first_order.roc_area, Digits::general},
                          {margin.average_precision, Digits::general},
                          {first_order.average_precision, Digits::general}});
  }
  return table;
}

}  // namespace residua
