#include "analysis/ranking_section.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/ranking_metrics.hpp"
#include "analysis/ranking_misfit.hpp"
#include "io/result_file.hpp"
#include "rank/scores.hpp"

namespace residua {
namespace {

struct Metric {
  const char* name;
  Ratio CaseMetrics::* ratio;
  Digits digits;
};

constexpr std::array metrics = {
    Metric{"non-tie pairs", &CaseMetrics::pairs, Digits::percent},
    Metric{"strict pairs", &CaseMetrics::strict_pairs, Digits::percent},
    Metric{"tolerant top-1", &CaseMetrics::tolerant_top1, Digits::percent},
    Metric{"exact top-1", &CaseMetrics::exact_top1, Digits::percent},
    Metric{"normalised regret", &CaseMetrics::regret, Digits::general}};

/// Each metric's sums for the two methods.
struct Sums {
  std::array<Ratio, metrics.size()> shared{};
  std::array<Ratio, metrics.size()> raw{};
};

/// The finished cases of some strata, by input, and a count of all the planned ones.
struct Sample {
  /// An input is its physics, its stratum and its case number; it carries all its libraries.
  std::map<std::array<std::string, 2>, std::map<int64_t, Sums>> inputs{};
  Tally tasks{};
  int64_t planned = 0;
  int64_t measured = 0;
  int64_t unscored = 0;
  int64_t short_of_a_model = 0;
  int64_t non_tie_pairs = 0;
  int64_t indeterminate_pairs = 0;
  int64_t indeterminate_winners = 0;
};

bool is_readable(const Observation& batch) {
  return batch.state == TaskState::done || batch.state == TaskState::diverged;
}

std::string text_at(const Observation& batch, const std::string& axis) {
  return describe(batch.coordinate(axis));
}

int64_t count_at(const Observation& batch, const std::string& axis) {
  return batch.coordinate(axis).as<int64_t>();
}

void add_batch(const Observation& batch, const std::vector<Sample*>& samples) {
  for (Sample* sample : samples) {
    sample->tasks.add(batch.state);
    sample->planned += count_at(batch, "cases");
  }
  if (!is_readable(batch)) return;
  const Hdf5Reader ranking = open_result(batch.files.at("ranking"), "ranking");
  const Hdf5Reader truth = open_result(batch.files.at("truth"), "true-losses");
  const Tensor scores = ranking.read("scores");
  const Tensor residuals = ranking.read("baselines/raw_residual");
  const Tensor fine = truth.read("fine");
  const Tensor coarse = truth.read("coarse");
  const std::array stratum = {text_at(batch, "physics"), text_at(batch, "stratum")};

  for (int64_t row = 0; row < scores.size(0); ++row) {
    const CaseMetrics shared = measure_case(scores[row], fine[row], coarse[row]);
    const CaseMetrics raw = measure_case(residuals[row], fine[row], coarse[row]);
    for (Sample* sample : samples) {
      Sums& sums = sample->inputs[stratum][count_at(batch, "first_case") + row];
      for (std::size_t m = 0; m < metrics.size(); ++m) {
        sums.shared[m].add(shared.*metrics[m].ratio);
        sums.raw[m].add(raw.*metrics[m].ratio);
      }
      ++sample->measured;
      sample->unscored += best_scored(scores[row]) == no_winner;
      sample->short_of_a_model += best_scored(scores[row]) != winner_of(scores[row]);
      sample->non_tie_pairs += static_cast<int64_t>(shared.pairs.count);
      sample->indeterminate_pairs += shared.indeterminate_pairs;
      sample->indeterminate_winners += shared.indeterminate_winner;
    }
  }
}

/// For each metric in turn, the pooled ratios of the shared response and of the raw residual, and
/// their difference. Whole inputs are resampled within their strata, so the difference is paired.
std::vector<Estimate> estimate(const Sample& sample, const RandomStream& random) {
  std::vector<int64_t> strata;
  std::vector<Sums> clusters;
  for (int64_t stratum = 0; const auto& [name, inputs] : sample.inputs) {
    for (const auto& [number, sums] : inputs) {
      strata.push_back(stratum);
      clusters.push_back(sums);
    }
    ++stratum;
  }
  const auto pooled_ratios = [&](std::span<const double> counts) {
    std::vector<double> figures;
    for (std::size_t m = 0; m < metrics.size(); ++m) {
      Ratio shared;
      Ratio raw;
      for (std::size_t i = 0; i < clusters.size(); ++i) {
        shared.add(clusters[i].shared[m], counts[i]);
        raw.add(clusters[i].raw[m], counts[i]);
      }
      figures.insert(figures.end(), {shared.value(), raw.value(), shared.value() - raw.value()});
    }
    return figures;
  };
  return bootstrap(strata, pooled_ratios, random);
}

std::vector<std::string> comparison_header(const char* label) {
  return {label, "shared response", "raw residual", "difference"};
}

/// One row for each metric, whose first entry names it.
std::vector<std::vector<Entry>> comparison_rows(const Sample& sample) {
  const std::vector<Estimate> figures = estimate(sample, RandomStream(0).child("ranking"));
  std::vector<std::vector<Entry>> rows;
  for (std::size_t m = 0; m < metrics.size(); ++m) {
    std::vector<Entry>& row = rows.emplace_back(1, metrics[m].name);
    for (std::size_t k = 0; k < 3; ++k) row.emplace_back(figures[3 * m + k], metrics[m].digits);
    if (sample.measured < sample.planned) {
      row[1].remark = std::format("{} of {} cases", sample.measured, sample.planned);
    }
  }
  return rows;
}

Entry missing_cases(int64_t count, const Tally& batches) {
  Entry entry(count);
  if (count > 0) entry.remark = "batches: " + batches.shortfall();
  return entry;
}

Section compare_with_truth(const StudyResults& study) {
  Sample shifted;
  Sample unshifted;
  std::map<std::string, Sample> strata;
  for (const Observation& batch : study.observations) {
    add_batch(batch, {&strata[text_at(batch, "stratum")],
                      batch.coordinate("shifted").as<bool>() ? &shifted : &unshifted});
  }

  const Table outside{
      .name = "shifted",
      .title = "Ranking on inputs outside the training distribution, judged by fine references",
      .header = comparison_header("metric"),
      .rows = comparison_rows(shifted),
      .notes = {"Brackets are 95% intervals, from resampling whole inputs within each stratum; the "
                "difference is paired. Where all inputs agree an interval has no width, which "
                "does not rule out rarer errors."}};
  const Table inside{.name = "in_distribution",
                     .title = "Ranking on new inputs from the training distribution",
                     .header = comparison_header("metric"),
                     .rows = comparison_rows(unshifted)};
  Table by_stratum{.name = "strata",
                   .title = "Non-tie pairs by stratum",
                   .header = comparison_header("stratum")};
  Table counts{.name = "cases",
               .title = "Cases behind these figures",
               .header = {"stratum", "cases", "missing", "unscored", "non-tie pairs",
                          "indeterminate pairs", "indeterminate top-1"},
               .notes = {"Missing cases, whose tasks failed or have not run, are in no figure. "
                         "Unscored cases, and what the two references leave indeterminate, count "
                         "as errors. A model with NaN in a case is set aside, and the others are "
                         "compared without it."}};
  for (const auto& [name, sample] : strata) {
    by_stratum.rows.push_back(comparison_rows(sample).front());
    by_stratum.rows.back().front() = name;
    Entry cases(sample.planned);
    if (sample.short_of_a_model > 0) {
      cases.remark = std::format("{} with a model set aside", sample.short_of_a_model);
    }
    counts.rows.push_back({name, cases,
                           missing_cases(sample.planned - sample.measured, sample.tasks),
                           sample.unscored, sample.non_tie_pairs, sample.indeterminate_pairs,
                           sample.indeterminate_winners});
  }
  return {.tables = {outside, inside, by_stratum, counts}};
}

/// What has been ranked of one library.
struct Ranked {
  std::vector<std::string> names{};
  std::vector<Tensor> scores{};
  int64_t misfits = 0;
  Tally tasks{};
  int64_t planned = 0;
};

Section list_standings(const StudyResults& study) {
  std::map<std::string, Ranked> libraries;
  for (const Observation& batch : study.observations) {
    Ranked& library = libraries[text_at(batch, "library")];
    library.tasks.add(batch.state);
    library.planned += count_at(batch, "cases");
    if (!is_readable(batch)) continue;
    const Hdf5Reader ranking = open_result(batch.files.at("ranking"), "ranking");
    library.names = ranking.read_texts("candidate_names");
    library.scores.push_back(ranking.read("scores"));
    library.misfits += count_misfits(ranking);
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
    int64_t read = 0;
    int64_t won = 0;
    if (!library.scores.empty()) {
      const Tensor scores = at::cat(library.scores);
      read = scores.size(0);
      for (const Standing& row : standings(scores)) {
        models.rows.push_back({name,
                               library.names[row.candidate],
                               row.wins,
                               {row.mean_score, Digits::scientific},
                               row.set_aside});
        won += row.wins;
      }
    }
    if (const std::string warning = misfit_warning(library.misfits, won); !warning.empty()) {
      models.notes.push_back(std::format("{}: {}.", name, warning));
    }
    counts.rows.push_back(
        {name, library.planned, missing_cases(library.planned - read, library.tasks), read - won});
  }
  return {.tables = {models, counts}};
}

}  // namespace

Section ranking_section(const StudyResults& study) {
  const bool has_truth = std::ranges::any_of(
      study.observations, [](const Observation& batch) { return batch.files.contains("truth"); });
  Section section = has_truth ? compare_with_truth(study) : list_standings(study);
  for (const Observation& batch : study.observations) {
    section.runs.push_back(run_row(batch, "ranking"));
  }
  return section;
}

}  // namespace residua
