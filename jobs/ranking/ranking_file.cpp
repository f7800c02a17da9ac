#include "jobs/ranking/ranking_file.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "dispatch/lockstep.hpp"
#include "solvers/petsc/options.hpp"

namespace residua {
namespace {

/// Writes the outcomes of consecutive cases, some megabytes at a time.
class OutcomeWriter {
 public:
  OutcomeWriter(const Library& library, const CaseOutcome& blank, int64_t cases, ResultWriter& out)
      : out_(out) {
    std::size_t bytes = 1;
    for (const auto& [name, row] : blank.rows) bytes += row.nbytes();
    // Under an anchor, `result_hash` follows the cases one by one, as results without checksums
    // need.
    if (blank.rows.contains("decided"))
      block_size_ = std::clamp<int64_t>(static_cast<int64_t>((1 << 22) / bytes), 1, 512);
    out_.write("candidate_names", library.candidate_names());
    for (const auto& [name, row] : blank.rows) {
      out_.reserve(name, with_cases(cases, row), row.scalar_type());
    }
  }

  int64_t written() const { return std::ssize(failures_); }

  void add(const CaseOutcome& outcome) {
    for (const auto& [name, row] : outcome.rows) held_[name].push_back(row);
    failures_.push_back(outcome.failure);
    remarks_.push_back(outcome.remark);
    if (written() % block_size_ == 0) flush();
  }

  /// Returns the number that failed.
  int64_t finish() {
    flush();
    out_.write("failure", failures_);
    out_.write("remark", remarks_);
    return written() - std::ranges::count(failures_, std::string());
  }

 private:
  void flush() {
    for (const auto& [name, rows] : std::exchange(held_, {})) {
      out_.write_rows(name, written() - std::ssize(rows),
                      rows.size() == 1 ? rows[0].unsqueeze(0) : at::stack(rows));
    }
  }

  ResultWriter& out_;
  int64_t block_size_ = 1;
  std::map<std::string, std::vector<Tensor>> held_;
  std::vector<std::string> failures_;
  std::vector<std::string> remarks_;
};

void write_panel(const PanelChoice& panel, ResultWriter& out) {
  std::vector<double> means;
  std::vector<double> ends;
  for (const Estimate& mean : panel.mean_scores) {
    means.push_back(mean.value);
    ends.insert(ends.end(), {mean.low, mean.high});
  }
  out.write("panel/cases", panel.cases);
  out.write("panel/winner", panel.best);
  out.write("panel/runner_up", panel.runner_up);
  out.write("panel/mean_scores", at::tensor(means, at::kDouble));
  out.write("panel/intervals", at::tensor(ends, at::kDouble).view({-1, 2}));
  out.write("panel/lead", panel.lead.value);
  out.write("panel/lead_interval", at::tensor({panel.lead.low, panel.lead.high}, at::kDouble));
}

void write_method(const Library& library, ResultWriter& out) {
  out.set_attribute("method", library.has_time() ? "outright" : "iterated");
}

/// The cases that this rank checks.
CaseRange share_of(const Library& library, const Ranks& ranks) {
  const auto start = [&](int index) { return library.all_cases().count * index / ranks.size(); };
  return {.first = start(ranks.rank()), .count = start(ranks.rank() + 1) - start(ranks.rank())};
}

}  // namespace

void write_ranking(const Ranks& ranks, const Library& library, const RankOptions& options,
                   const TrueSolutions* truth, const Output& out, const Progress& progress,
                   at::Device device) {
  together(ranks, [&] { check_cases(library, share_of(library, ranks), options, truth); });
  const int64_t cases = library.all_cases().count;
  const PerCaseWork work = ranking_work(library, options, truth, device);
  std::unique_ptr<ResultWriter> file;
  std::optional<OutcomeWriter> writer;
  Tensor scores;
  together(ranks, [&] {
    if (ranks.rank() > 0) return;
    Output checked = out;
    if (truth) checked.inputs.push_back(truth->path());
    file = begin_library_result(library, settings_of(options), checked);
    if (!options.anchor) write_method(library, *file);
    writer.emplace(library, work.blank, cases, *file);
    scores = at::empty({cases, std::ssize(library.candidate_names())}, at::kDouble);
  });
  const auto take = [&](const CaseOutcome& outcome) {
    scores[writer->written()] = outcome.rows.at("scores");
    writer->add(outcome);
  };
  for_each_case_on_ranks(ranks, library, work, take, progress);
  together(ranks, [&] {
    if (!file) return;
    writer->finish();
    write_panel(choose_for_panel(scores, resampling_for(options)), *file);
    if (truth && truth->has_coarse()) {
      file->write("truth/coarse_loss", truth->coarse_losses(library));
    }
    file->commit();
  });
}

void write_ranking(const Ranking& ranking, const Library& library, const Output& out) {
  const std::unique_ptr<ResultWriter> file = begin_library_result(library, ranking.settings, out);
  if (ranking.datasets.contains("decided")) write_method(library, *file);
  file->write("candidate_names", ranking.candidate_names);
  for (const auto& [name, values] : ranking.datasets) file->write(name, values);
  file->write("failure", ranking.failures);
  file->write("remark", ranking.remarks);
  write_panel(ranking.panel, *file);
  file->commit();
}

int64_t write_outcomes(const Library& library, CaseRange range, const PerCaseWork& work,
                       ResultWriter& out, const Progress& progress) {
  OutcomeWriter writer(library, work.blank, range.count, out);
  for_each_case(
      library, range, work, [&](const CaseOutcome& outcome) { writer.add(outcome); }, progress);
  return writer.finish();
}

std::unique_ptr<ResultWriter> begin_library_result(const Library& library,
                                                   const Value& own_settings, Output out) {
  out.inputs.insert(out.inputs.begin(), library.path());
  std::erase(out.inputs, Path());  // What lies in memory has no path.
  require_replaceable(out);
  Provenance provenance{.kind = out.kind, .settings = library.settings(), .inputs = out.inputs};
  provenance.settings.merge(own_settings);
  if (const std::vector<std::string> petsc = numerical_petsc_options(); !petsc.empty()) {
    provenance.settings["petsc_options"] = Value::array_of(petsc);
  }
  return std::make_unique<ResultWriter>(out.path, provenance);
}

}  // namespace residua
