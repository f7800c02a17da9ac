#include "analysis/ranking/misfit.hpp"
#include "apps/calibration_report.hpp"
#include "apps/python/worker.hpp"
#include "io/hdf5_datasets.hpp"
#include "jobs/calibration/calibration_file.hpp"
#include "jobs/figures/scene.hpp"
#include "jobs/import/import_library.hpp"
#include "jobs/import/named_physics.hpp"
#include "jobs/import/problem_text.hpp"
#include "jobs/ranking/proxy_scorer.hpp"
#include "jobs/ranking/ranking_file.hpp"
#include "jobs/shipped.hpp"
#include "rank/scores.hpp"

namespace residua::python {
namespace {

using Arrays = std::map<std::string, Tensor>;

struct Calibrated {
  CalibrationFit fit{};
  Value summary{};
  std::string report{};
  std::string examples{};
};

/// `physics` is a built-in one's name, a problem's name or path, or a problem's tables.
ImportRequest request_for(const Value& physics, const Value& settings, const Arrays& inputs,
                          const std::map<std::string, std::string>& input_axes) {
  ImportRequest request{.physics = "equation", .given_inputs = inputs, .settings = settings};
  if (!physics.is<std::string>()) {
    request.settings = with_problem(physics, settings);
  } else if (const auto name = named_physics(physics.as<std::string>())) {
    request.physics = *name;
  } else {
    request.problem_file = find_problem(physics);
    request.settings = with_problem(request.problem_file, "desk", settings);
  }
  for (const auto& [subject, text] : input_axes) request.input_axes[subject] = parse_axes(text);
  return request;
}

AxisNames axes_in(const std::string& text) { return text.empty() ? AxisNames() : parse_axes(text); }

void add_model(ImportRequest& request, const std::string& name, const Tensor& values,
               const std::string& axes, std::optional<int64_t> initial_frame) {
  request.models.push_back({.name = name,
                            .file = "`" + name + "`",
                            .axes = axes_in(axes),
                            .initial_frame = initial_frame,
                            .values = values});
}

Calibrated calibrate_examples(const ImportRequest& request, const std::vector<std::string>& fixed,
                              py::object stream) {
  Worker worker(std::move(stream));
  return worker.solve([&] {
    require_petsc();
    ImportedExamples imported = import_examples(request);
    imported.examples.fixed = fixed;
    const CalibrationFit fit = calibrate(
        imported.examples, worker.stage("calibrate", ProgressDisplay::End::at_the_latest));
    for (const std::string& warning : warnings_of(fit)) worker.warn(warning);
    if (fit.verdict == CalibrationVerdict::wrong) worker.warn(wrong_equation_message);
    const std::string examples =
        std::format("cases {}:{}", imported.cases.first, imported.cases.end());
    return Calibrated{fit, calibration_json(fit, imported),
                      calibration_report(fit, imported, examples), examples};
  });
}

void save_calibration(const Calibrated& calibrated, const Path& path, bool is_forced) {
  PlainOutput file({.path = path, .kind = "calibration", .is_forced = is_forced});
  write_text(file.temporary(), calibration_text(calibrated.fit, calibrated.examples));
  file.commit();
}

struct Ranked {
  std::shared_ptr<const Library> library{};
  Ranking ranking{};
  std::shared_ptr<const ProxyScorer> scorer{};  ///< Made at the first use.
};

RankOptions rank_options(const Value& flags) {
  const Settings given(flags);
  RankOptions options{.anchor = read_anchor(given),
                      .refines = given.flag("refine", false),
                      .samples_residuals = false,
                      .adds_baselines = given.flag("baselines", false),
                      .adds_objectives = given.flag("objectives", false)};
  if (given.flag("certify", false)) options.certify.emplace();
  return options;
}

void warn_of_faults(const Ranking& ranking, const Library& library, Worker& worker) {
  constexpr int64_t reviewed_cases = 8;
  LibraryReview review = review_library(library, reviewed_cases);
  review.non_finite.clear();
  const Tensor& set_aside = ranking.datasets.at("set_aside");
  for (int64_t i = 0; i < set_aside.size(1); ++i) {
    for (const double index : read_back(set_aside.select(1, i).nonzero().flatten())) {
      review.non_finite["`" + ranking.candidate_names[i] + "`"].push_back(std::llround(index));
    }
  }
  for (const std::string& warning : warnings_of(review)) worker.warn(warning);
  for (const auto* texts : {&ranking.failures, &ranking.remarks}) {
    std::vector<int64_t> cases;
    for (int64_t c = 0; c < std::ssize(*texts); ++c) {
      if (!(*texts)[c].empty()) cases.push_back(c);
    }
    if (cases.empty()) continue;
    worker.warn(std::format("{} {}; in the first, {}", describe_cases(cases),
                            texts == &ranking.failures ? "failed" : "had a remark",
                            (*texts)[cases.front()]));
  }
  const int64_t misfits =
      count_misfits([&](const std::string& name) { return ranking.datasets.at(name); });
  const std::string warning = misfit_warning(misfits, ranking.panel.cases);
  if (!warning.empty()) worker.warn(warning);
}

Ranked rank_source(const std::variant<ImportRequest, Path>& source, const Value& flags,
                   const std::optional<Tensor>& truth, const std::string& device,
                   py::object stream) {
  Worker worker(std::move(stream));
  return worker.solve([&] {
    require_petsc();
    Ranked ranked;
    if (const auto* request = std::get_if<ImportRequest>(&source)) {
      const ImportedArrays imported = import_arrays(*request);
      worker.add_notes(imported.notes);
      ranked.library = std::make_shared<Library>(library_of(imported.arrays));
    } else {
      ranked.library = std::make_shared<LibraryFile>(std::get<Path>(source));
    }
    const Library& library = *ranked.library;
    std::optional<TrueSolutions> known;
    if (truth) known.emplace(*truth, library);
    ranked.ranking = rank(library, rank_options(flags), known ? &*known : nullptr,
                          worker.stage("rank"), device_named(device));
    warn_of_faults(ranked.ranking, library, worker);
    return ranked;
  });
}

Tensor score_more(Ranked& ranked, const std::string& name, const Tensor& values,
                  const std::string& axes) {
  return Worker(py::none()).solve([&] {
    if (!ranked.scorer) {
      ranked.scorer =
          std::make_shared<ProxyScorer>(*ranked.library, ranked.ranking.datasets.at("proxy"));
    }
    return (*ranked.scorer)(stored_tensor(values, "`" + name + "`", ""), {name, axes_in(axes)});
  });
}

/// Its settings, names, datasets and failures.
using RankingParts = std::tuple<Value, std::vector<std::string>, Arrays, std::vector<std::string>>;

RankingParts read_ranking(const Path& path) {
  const Hdf5Reader file = open_result(path, "ranking");
  Arrays datasets;
  for (const auto& [name, type] : numeric_datasets(file)) {
    datasets[name] = file.read(name, name.ends_with("winner") ? at::kLong : at::kDouble);
  }
  return {stored_settings(file), file.read_texts("candidate_names"), datasets,
          file.read_texts("failure")};
}

/// Each model's index, wins and mean score, from the best down.
std::vector<std::tuple<int64_t, int64_t, double>> standings_of(const Tensor& scores) {
  std::vector<std::tuple<int64_t, int64_t, double>> rows;
  for (const Standing& row : standings(scores)) {
    rows.emplace_back(row.candidate, row.wins, row.mean_score);
  }
  return rows;
}

}  // namespace

void bind_rankings(py::module_& module) {
  py::class_<Calibrated>(module, "Calibrated")
      .def_readonly("summary", &Calibrated::summary)
      .def_readonly("report", &Calibrated::report)
      .def("save", save_calibration);

  py::class_<ImportRequest>(module, "Request")
      .def(py::init(&request_for))
      .def_readwrite("final_frame", &ImportRequest::keeps_final_frame_only)
      .def("add_model", add_model)
      .def("choose_cases", [](ImportRequest& self, int64_t first,
                              int64_t count) { self.cases = {.first = first, .count = count}; })
      .def("use_calibration",
           [](ImportRequest& self, const Calibrated& given) {
             self.calibration = given.fit.calibration;
           })
      .def("use_calibration",
           [](ImportRequest& self, const Path& file) { self.calibration_file = file; });

  py::class_<Ranked>(module, "Ranked")
      .def("parts",
           [](const Ranked& self) {
             const Ranking& ranking = self.ranking;
             return RankingParts(ranking.settings, ranking.candidate_names, ranking.datasets,
                                 ranking.failures);
           })
      .def("score", score_more)
      .def("save", [](const Ranked& self, const Path& path, bool is_forced) {
        write_ranking(self.ranking, *self.library,
                      {.path = path, .kind = "ranking", .is_forced = is_forced});
      });

  module.def("calibrate", calibrate_examples);
  module.def("rank", rank_source);
  module.def("read_ranking", read_ranking);
  module.def("standings", standings_of);
  module.def("write_empty_scene", [](const Path& path) { write_scene(path, {}); });
}

}  // namespace residua::python
