#include "analysis/ranking/reference_check.hpp"

#include <cmath>
#include <set>

#include "analysis/ranking/experiments/method_groups.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// Of one physics.
struct CheckedCases {
  Tally batches{};
  std::set<int64_t> inputs{};
  double largest_distance = undefined;
  int64_t pairs = 0;
  int64_t changed_labels = 0;
  int64_t changed_winners = 0;

  void add(const Observation& batch) {
    batches.add(batch.state);
    if (!is_readable(batch)) return;
    const Hdf5Reader check = open_role(batch, "check");
    const Tensor second = check.read("losses");
    const Tensor first = open_role(batch, "truth").read("fine");
    largest_distance = std::fmax(largest_distance, check.read("distances").max().item<double>());
    for (int64_t row = 0; row < second.size(0); ++row) {
      inputs.insert(count_at(batch, "first_case") + row);
      const std::array losses{read_back(first[row]), read_back(second[row])};
      for (std::size_t i = 0; i < losses[0].size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
          const auto label = [&](const std::vector<double>& loss) {
            return pair_label(loss[i] - loss[j], loss[i] - loss[j], loss_tolerance);
          };
          ++pairs;
          changed_labels += label(losses[0]) != label(losses[1]);
        }
      }
      changed_winners += best_scored(first[row]) != best_scored(second[row]);
    }
  }
};

}  // namespace

Table reference_check_table(const StudyResults& study) {
  std::map<std::string, CheckedCases> by_physics;
  for (const Observation& batch : study.observations) {
    if (batch.files.contains("check")) by_physics[text_at(batch, "physics")].add(batch);
  }
  Table table{.name = "reference_check",
              .title = "The finer references against a second method, PETSc's adaptive TS",
              .header = {"physics", "inputs", "largest distance", "pairs", "labels changed",
                         "winners changed"},
              .notes = {"Distances are relative, at the last frame. Pairs and winners are those of "
                        "every library on these inputs."}};
  for (const auto& [physics, checked] : by_physics) {
    Entry inputs(int64_t{std::ssize(checked.inputs)});
    inputs.remark = checked.batches.shortfall();
    table.rows.push_back({physics,
                          inputs,
                          {checked.largest_distance, Digits::scientific},
                          checked.pairs,
                          checked.changed_labels,
                          checked.changed_winners});
  }
  return table;
}

}  // namespace residua
