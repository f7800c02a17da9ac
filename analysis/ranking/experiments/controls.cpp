#include <algorithm>
#include <format>

#include "analysis/ranking/experiments/method_groups.hpp"
#include "analysis/ranking/experiments/sections.hpp"
#include "core/settings.hpp"

namespace residua {
namespace {

/// A ranking holds those that apply to its physics.
const std::vector<Scoring> rivals = {{"shared response", "scores"},
                                     {"candidate-specific", "baselines/candidate_correction"},
                                     {"common energy", "baselines/variational_common"},
                                     {"candidate-adapted", "baselines/variational_adapted"},
                                     {"raw residual", "baselines/raw_residual"},
                                     {"centrality, mean", "baselines/centrality_mean"},
                                     {"centrality, medoid", "baselines/centrality_medoid"},
                                     {"validation loss", "baselines/validation_loss"}};

/// The accuracy of the rivals, and of the control proxies with their errors.
class ControlResults {
 public:
  explicit ControlResults(const StudyResults& study)
      : corrections_(correction_names(study)),
        rivals_("physics", names_of(rivals)),
        path_("physics", corrections_) {}

  void add(const Observation& batch) {
    const std::string physics = text_at(batch, "physics");
    rivals_.count(physics, batch);
    path_.count(physics, batch);
    if (!is_readable(batch)) return;
    const Hdf5Reader ranking = open_role(batch, "ranking");
    std::vector<Tensor> scores;
    scores.reserve(rivals.size());
    for (const auto& [name, dataset] : rivals) {
      scores.push_back(ranking.has_dataset(dataset) ? ranking.read(dataset) : Tensor());
    }
    rivals_.add(physics, batch, scores);
    path_.add(physics, batch, open_role(batch, "controls").read("scores").unbind(2));

    const Hdf5Reader errors = open_role(batch, "errors");
    add_errors(physics, "whole", errors.read("whole"));
    add_errors(physics, "inside", errors.read("inside"));
    if (batch.files.contains("trajectories")) {
      add_errors(physics, "trajectory", open_role(batch, "trajectories").read("errors"));
    }
  }

  Table methods() const {
    return rivals_.fill(
        {.name = "methods",
         .title = "The shared response and other ways to rank",
         .notes = {"Same winner counts agreement with the shared response. Brackets are 95% "
                   "intervals, from resampling whole inputs within each stratum."}},
        "score", {&CaseMetrics::pairs, &CaseMetrics::tolerant_top1, &CaseMetrics::regret});
  }

  Table path() const {
    Table table = path_.fill(
        {.name = "path",
         .title = "Scores from C(w + alpha delta), and from wrong corrections",
         .notes = {"Reversed is alpha = -1, and shuffled takes the delta of the stratum's next "
                   "input. Same winner counts agreement with the uncorrected anchor. The errors "
                   "are the proxy's medians against the finer reference; the D-error lies in the "
                   "span of the models' differences, and the trajectory error is the RMS over all "
                   "frames."}},
        "correction", {&CaseMetrics::strict_pairs, &CaseMetrics::exact_top1});
    table.header.insert(table.header.end(), {"error", "D-error", "trajectory error"});
    for (std::vector<Entry>& row : table.rows) {
      for (const char* part : error_parts) {
        const auto found = errors_.find({row[0].text, row[1].text, part});
        row.emplace_back(found == errors_.end() ? undefined : median_among(found->second),
                         Digits::scientific);
      }
    }
    return table;
  }

  Table cases() const { return rivals_.cases(); }

 private:
  static constexpr std::array error_parts = {"whole", "inside", "trajectory"};

  /// Shape: [C, corrections].
  void add_errors(const std::string& physics, const char* part, const Tensor& norms) {
    for (int64_t k = 0; k < norms.size(1); ++k) {
      errors_[{physics, corrections_.at(k), part}].push_back(norms.select(1, k));
    }
  }

  static std::vector<std::string> correction_names(const StudyResults& study) {
    std::vector<std::string> names;
    for (const Value& alpha : study.report.at("alphas").as<Value::Array>()) {
      names.push_back(std::format("alpha {}", alpha.number()));
    }
    names.insert(names.end(), {"reversed", "shuffled"});
    return names;
  }

  std::vector<std::string> corrections_;
  MethodGroups rivals_;
  MethodGroups path_;
  /// By physics, correction and part.
  std::map<std::array<std::string, 3>, std::vector<Tensor>> errors_;
};

/// One physics' timed cases, at one size of library.
struct Times {
  int64_t planned = 0;
  int64_t timed = 0;
  std::vector<Tensor> shared{};
  std::vector<Tensor> specific{};
  std::vector<Tensor> ratios{};
  std::vector<Tensor> direct{};

  void add(const Observation& batch, int64_t column) {
    planned += count_at(batch, "cases");
    if (!is_readable(batch)) return;
    const Hdf5Reader file = open_role(batch, "timing");
    shared.push_back(file.read("timing/shared").select(1, column));
    specific.push_back(file.read("timing/candidate_specific").select(1, column));
    ratios.push_back(specific.back() / shared.back());
    direct.push_back(file.read("timing/direct"));
    timed += ratios.back().isfinite().sum().item<int64_t>();
  }
};

Entry milliseconds(const std::vector<Tensor>& seconds) {
  return {1000 * median_among(seconds), Digits::general};
}

Table times_table(const StudyResults& study) {
  const auto& sizes = study.report.at("timed_models").as<Value::Array>();
  std::map<std::pair<std::string, int64_t>, Times> times;
  for (const Observation& batch : study.observations) {
    for (int64_t k = 0; batch.files.contains("timing") && k < std::ssize(sizes); ++k) {
      times[{text_at(batch, "physics"), k}].add(batch, k);
    }
  }
  Table table{.name = "times",
              .title = "Processor time per case, in milliseconds",
              .header = {"physics", "models", "cases", "shared", "candidate-specific", "ratio",
                         "direct solve"},
              .notes = {"Medians on one thread, after inference. A library is brought to each size "
                        "by taking its models in turn, again if need be. The direct solve is on "
                        "the task grid, and needs no model."},
              .label_columns = 2};
  for (const auto& [key, each] : times) {
    Entry cases(each.timed);
    if (each.timed < each.planned) cases.remark = std::format("of {}", each.planned);
    table.rows.push_back({key.first,
                          sizes[key.second].as<int64_t>(),
                          cases,
                          milliseconds(each.shared),
                          milliseconds(each.specific),
                          {median_among(each.ratios), Digits::general},
                          milliseconds(each.direct)});
  }
  return table;
}

}  // namespace

Section controls_section(const StudyResults& study) {
  ControlResults results(study);
  for (const Observation& batch : study.observations) {
    if (!batch.files.contains("timing")) results.add(batch);
  }
  Section section{.tables = {results.methods(), results.path()}};
  if (Table times = times_table(study); !times.rows.empty()) {
    section.tables.push_back(std::move(times));
  }
  section.tables.push_back(results.cases());
  return section;
}

}  // namespace residua
