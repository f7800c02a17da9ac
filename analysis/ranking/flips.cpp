#include "analysis/ranking/flips.hpp"

#include "analysis/ranking/experiments/method_groups.hpp"

namespace residua {

FlipCounts count_flips(const Tensor& scores, const Tensor& losses) {
  FlipCounts counts;
  for (int64_t i = 1; i < scores.size(1); ++i) {
    // The change of each pair's sign is 2 or -2 at a flip. Shapes: [C, N] -> [C - 1, i].
    const auto turns = [&](const Tensor& values) {
      return (values.narrow(1, 0, i) - values.narrow(1, i, 1)).sign().diff(1, 0);
    };
    const Tensor scored = turns(scores);
    const Tensor truly = turns(losses);
    counts.scored += (scored.abs() == 2).sum().item<int64_t>();
    counts.truly += (truly.abs() == 2).sum().item<int64_t>();
    counts.both += (scored * truly == 4).sum().item<int64_t>();
  }
  return counts;
}

Table flip_table(const std::vector<const Observation*>& batches,
                 const std::vector<Scoring>& scorings) {
  std::vector<FlipCounts> sums(scorings.size());
  for (const Observation* batch : batches) {
    if (!is_readable(*batch)) continue;
    const Hdf5Reader ranking = open_role(*batch, "ranking");
    const Tensor losses = open_role(*batch, "truth").read("fine");
    for (std::size_t k = 0; k < scorings.size(); ++k) {
      const FlipCounts counts = count_flips(ranking.read(scorings[k].dataset), losses);
      sums[k].scored += counts.scored;
      sums[k].truly += counts.truly;
      sums[k].both += counts.both;
    }
  }
  Table table{.name = "flips",
              .title = "Pairs whose order reverses from one input to the next",
              .header = {"score", "flips", "with a true flip", "true flips", "followed"},
              .notes = {"`with a true flip` is the share of the score's flips that the losses make "
                        "too, and `followed` the share of theirs that the score makes."}};
  for (std::size_t k = 0; k < scorings.size(); ++k) {
    const auto share_of = [&](int64_t all) {
      return Entry(static_cast<double>(sums[k].both) / static_cast<double>(all), Digits::percent);
    };
    table.rows.push_back({scorings[k].name, sums[k].scored, share_of(sums[k].scored), sums[k].truly,
                          share_of(sums[k].truly)});
  }
  return table;
}

}  // namespace residua
