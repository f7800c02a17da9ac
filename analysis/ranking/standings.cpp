#include "analysis/ranking/standings.hpp"

#include <map>

#include "analysis/ranking/misfit.hpp"
#include "analysis/ranking/sample.hpp"
#include "io/result_file.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

/// What has been ranked of one library.
struct Ranked {
  std::vector<std::string> names{};
  std::vector<Tensor> scores{};
  int64_t misfits = 0;
  /// In rankings that took no anchor.
  int64_t pairs = 0;
  int64_t decided = 0;
  CaseCounts counts{};
};

}  // namespace

Section list_standings(const StudyResults& study) {
  std::map<std::string, Ranked> libraries;
  for (const Observation& batch : study.observations) {
    Ranked& library = libraries[text_at(batch, "library")];
    library.counts.batches.add(batch.state);
    library.counts.planned += count_at(batch, "cases");
    if (!is_readable(batch)) continue;
    const Hdf5Reader ranking = open_result(batch.files.at("ranking"), "ranking");
    library.names = ranking.read_texts("candidate_names");
    library.scores.push_back(ranking.read("scores"));
    library.counts.measured += library.scores.back().size(0);
    library.misfits += count_misfits(ranking);
    if (!ranking.has_dataset("decided_pairs")) continue;
    library.pairs += scored_pairs(library.scores.back());
    library.decided += ranking.read("decided_pairs", at::kLong).sum().item<int64_t>();
  }

  Table models{.name = "models",
               .title = "Models, from the best mean score to the worst",
               .header = {"library", "model", "wins", "mean score", "set aside"},
               .notes = {"A score estimates a model's squared L2 error. These libraries hold no "
                         "true solution, so the accuracy of the ranking is not known.",
                         "A model is set aside in each case where it has NaN. Its mean then lacks "
                         "those cases, so it is placed after the models set aside less often."},
               .label_columns = 2};
  Table counts{.name = "cases",
               .title = "Cases behind these figures",
               .header = {"library", "cases", "missing", "unscored"},
               .notes = {"Missing cases, whose tasks failed or have not run, and unscored cases "
                         "are in no figure."}};
  for (const auto& [name, library] : libraries) {
    int64_t won = 0;
    if (!library.scores.empty()) {
      const Tensor scores = at::cat(library.scores);
      for (const Standing& row : standings(scores)) {
        models.rows.push_back({name,
                               library.names[row.candidate],
                               row.wins,
                               {row.mean_score, Digits::scientific},
                               row.set_aside});
        won += row.wins;
      }
    }
    if (library.pairs > 0) {
      models.notes.insert(models.notes.begin(),
                          std::format("Decided: the order of {} of {} pairs in {}.",
                                      library.decided, library.pairs, name));
    }
    if (const std::string warning = misfit_warning(library.misfits, won); !warning.empty()) {
      models.notes.push_back(std::format("{}: {}.", name, warning));
    }
    counts.rows.push_back(
        {name, library.counts.planned, library.counts.missing(), library.counts.measured - won});
  }
  return {.tables = {models, counts}};
}

}  // namespace residua
