#include "analysis/ranking/accuracy.hpp"

#include <algorithm>
#include <map>

#include "analysis/ranking/corrections.hpp"
#include "analysis/ranking/flips.hpp"
#include "analysis/ranking/margins.hpp"
#include "analysis/ranking/reference_check.hpp"
#include "analysis/ranking/sample.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

/// The places of the scorings among a sample's methods.
constexpr std::size_t shared = 0;
constexpr std::size_t raw = 1;
constexpr std::size_t refined = 2;

bool asks_for(const StudyResults& study, const char* key) {
  const Value* flag = study.report.find(key);
  return flag && *flag == Value(true);
}

std::vector<Scoring> main_scorings(const StudyResults& study) {
  std::vector<Scoring> scorings = {{"shared response", "scores"},
                                   {"raw residual", "baselines/raw_residual"}};
  if (asks_for(study, "refine")) scorings.push_back({"refined", "refined/scores"});
  return scorings;
}

/// The shared response, and every baseline that all of the study's rankings hold.
std::vector<Scoring> baseline_scorings(const StudyResults& study) {
  std::map<std::string, int64_t> holders;
  int64_t rankings = 0;
  for (const Observation& batch : study.observations) {
    if (!is_readable(batch)) continue;
    ++rankings;
    for (const std::string& name :
         open_result(batch.files.at("ranking"), "ranking").members("baselines")) {
      ++holders[name];
    }
  }
  std::vector<Scoring> scorings = {{"shared response", "scores"}};
  for (const auto& [name, count] : holders) {
    if (count < rankings) continue;
    scorings.push_back({name, "baselines/" + name});
    std::ranges::replace(scorings.back().name, '_', ' ');
  }
  return scorings;
}

void add_batch(const Observation& batch, const std::vector<Scoring>& scorings,
               const std::vector<MethodSample*>& samples) {
  for (MethodSample* sample : samples) sample->count(batch);
  if (!is_readable(batch)) return;
  const Hdf5Reader ranking = open_result(batch.files.at("ranking"), "ranking");
  const Hdf5Reader truth = open_result(batch.files.at("truth"), "true-losses");
  std::vector<Tensor> scores;
  scores.reserve(scorings.size());
  for (const Scoring& scoring : scorings) scores.push_back(ranking.read(scoring.dataset));
  const Tensor fine = truth.read("fine");
  const Tensor coarse = truth.read("coarse");
  for (MethodSample* sample : samples) sample->add(batch, scores, fine, coarse);
}

bool is_shifted(const Observation& batch) { return batch.coordinate("shifted").as<bool>(); }

std::vector<std::string> comparison_header(const char* label, const std::vector<Scoring>& methods) {
  std::vector<std::string> header = {label, methods[shared].name, methods[raw].name, "difference"};
  if (methods.size() > refined) header.push_back(methods[refined].name);
  return header;
}

/// One row for each metric, whose first entry names it.
std::vector<std::vector<Entry>> comparison_rows(const MethodSample& sample) {
  const std::vector<MethodSample::Figures> figures = sample.estimate();
  std::vector<std::vector<Entry>> rows;
  for (std::size_t m = 0; m < ranking_metrics.size(); ++m) {
    const Digits digits = ranking_metrics[m].digits;
    rows.push_back({ranking_metrics[m].name,
                    {figures[shared].own[m], digits},
                    {figures[raw].own[m], digits},
                    {figures[raw].deficit[m], digits}});
    if (figures.size() > refined) rows.back().emplace_back(figures[refined].own[m], digits);
    rows.back()[1].remark = sample.counts().shortfall();
  }
  return rows;
}

using SamplesByName = std::map<std::string, MethodSample>;

void add_pair_rows(const SamplesByName& samples, Table& table) {
  for (const auto& [name, sample] : samples) {
    table.rows.push_back(comparison_rows(sample).front());
    table.rows.back().front() = name;
  }
}

Table baselines_table(const StudyResults& study, bool has_shifts) {
  const std::vector<Scoring> scorings = baseline_scorings(study);
  MethodSample sample(scorings.size());
  for (const Observation& batch : study.observations) {
    if (is_shifted(batch) == has_shifts) add_batch(batch, scorings, {&sample});
  }
  Table table{
      .name = "baselines",
      .title = std::string("Other ways to rank") + (has_shifts ? ", on shifted inputs" : ""),
      .header = {"score"}};
  for (const RankingMetric& metric : ranking_metrics) table.header.emplace_back(metric.name);
  const std::vector<MethodSample::Figures> figures = sample.estimate();
  for (std::size_t k = 0; k < scorings.size(); ++k) {
    std::vector<Entry>& row = table.rows.emplace_back(1, scorings[k].name);
    for (std::size_t m = 0; m < ranking_metrics.size(); ++m) {
      row.emplace_back(figures[k].own[m], ranking_metrics[m].digits);
    }
    row[1].remark = sample.counts().shortfall();
  }
  return table;
}

}  // namespace

Section accuracy_section(const StudyResults& study) {
  const std::vector<Scoring> methods = main_scorings(study);
  const bool has_shifts = std::ranges::any_of(study.observations, is_shifted);
  MethodSample shifted(methods.size());
  MethodSample unshifted(methods.size());
  SamplesByName strata;
  SamplesByName libraries;
  std::vector<const Observation*> pooled;
  for (const Observation& batch : study.observations) {
    const auto among = [&](SamplesByName& samples, const char* axis) {
      return &samples.try_emplace(text_at(batch, axis), methods.size()).first->second;
    };
    std::vector samples = {among(strata, "stratum"), is_shifted(batch) ? &shifted : &unshifted};
    if (is_shifted(batch) == has_shifts) {
      samples.push_back(among(libraries, "library"));
      pooled.push_back(&batch);
    }
    add_batch(batch, methods, samples);
  }

  Section section;
  const auto add_table = [&](std::string name, std::string title, const char* label) -> Table& {
    return section.tables.emplace_back(Table{.name = std::move(name),
                                             .title = std::move(title),
                                             .header = comparison_header(label, methods)});
  };
  if (has_shifts) {
    add_table("shifted",
              "Ranking on inputs outside the training distribution, judged by fine references",
              "metric")
        .rows = comparison_rows(shifted);
  }
  add_table("in_distribution", "Ranking on new inputs from the training distribution", "metric")
      .rows = comparison_rows(unshifted);
  section.tables.front().notes = {
      "Brackets are 95% intervals, from resampling whole inputs within each stratum; the "
      "difference is paired. Where all inputs agree an interval has no width, which does not rule "
      "out rarer errors."};
  if (has_shifts) add_pair_rows(strata, add_table("strata", "Non-tie pairs by stratum", "stratum"));
  if (libraries.size() > 1) {
    section.tables.front().notes.push_back(
        std::format("The figures pool the {} libraries listed below.", libraries.size()));
    const std::string inputs = has_shifts ? ", on shifted inputs" : "";
    add_pair_rows(libraries,
                  add_table("libraries", "Non-tie pairs by library" + inputs, "library"));
  }
  section.tables.push_back(margin_table(pooled, methods));
  section.tables.push_back(flip_table(pooled, methods));
  if (asks_for(study, "baselines")) section.tables.push_back(baselines_table(study, has_shifts));
  for (Table& table : correction_tables(study)) section.tables.push_back(std::move(table));
  if (Table check = reference_check_table(study); !check.rows.empty()) {
    section.tables.push_back(std::move(check));
  }

  Table& counts = section.tables.emplace_back(counts_table("stratum"));
  for (const auto& [name, sample] : strata)
    counts.rows.push_back(counts_row(name, sample.counts()));
  return section;
}

}  // namespace residua
