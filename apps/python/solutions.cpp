#include "apps/python/worker.hpp"
#include "apps/train_report.hpp"
#include "io/toml.hpp"
#include "jobs/figures/shown_solutions.hpp"
#include "jobs/figures/solution_scene.hpp"
#include "jobs/prediction/integrals.hpp"
#include "jobs/prediction/predict.hpp"
#include "jobs/reference/reference_cache.hpp"
#include "jobs/reference/reference_file.hpp"
#include "jobs/shipped.hpp"
#include "jobs/training/best_recipe.hpp"
#include "jobs/training/review.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/run_verdict.hpp"
#include "jobs/training/train.hpp"
#include "jobs/training/trainability.hpp"
#include "jobs/training/training_memory.hpp"
#include "pinn/plain_graph.hpp"
#include "solvers/petsc/options.hpp"

namespace residua::python {
namespace {

using Columns = std::vector<std::pair<std::string, Tensor>>;

Columns columns_in(const std::vector<NamedTensor>& tensors) {
  Columns columns;
  for (const auto& [name, values] : tensors) columns.emplace_back(name, values);
  return columns;
}

/// `problem` is a name, a path, or a problem's tables.
Value settings_for(const Value& problem, const std::string& scale, const Value& overrides) {
  Settings(Value::Table{{"scale", scale}}).choice("scale", "", scales);
  Value settings = problem.is<std::string>() ? read_settings_file(find_problem(problem), scale)
                                             : at_scale(problem, scale);
  settings.merge(overrides);
  return settings;
}

struct Trained {
  TrainingResult result{};
  std::vector<Path> inputs{};
  std::optional<GridSolution> reference{};
  Path source{};  ///< If it was read from a file.
};

struct Solved {
  Value settings{};
  GridSolution solution{};
  std::function<void(const Path&)> write{};
};

void review_job(const TrainingJob& job, Worker& worker) {
  worker.add_notes(job.problem().data_notes);
  if (const std::vector<std::string> unused = job.unused_keys(); !unused.empty()) {
    worker.warn("Gauss-Newton has no use for " + join(unused) + "; to use them, name an optimizer");
  }
  const Review review = review_problem(job.problem());
  for (const std::string& warning : review.warnings) worker.warn(warning);
  if (!review.free_constants.empty()) worker.note(review.free_constants);
  if (!review.failure.empty()) worker.warn(review.failure);
}

Trained train_problem(const Value& problem, const std::string& scale, const Value& overrides,
                      const std::map<std::string, Columns>& observations, const Trained* start,
                      bool is_scored, const std::string& device, py::object stream) {
  Worker worker(std::move(stream));
  return worker.solve([&] {
    Value given = settings_for(problem, scale, overrides);
    if (overrides.find("train.steps") && !overrides.find("train.time")) given.erase("train.time");
    DataTables tables;
    for (const auto& [file, columns] : observations) {
      for (const auto& [name, values] : columns) tables[file].push_back({name, values});
    }
    TrainingJob job(with_best_recipe(given), tables);
    if (start) job = job.starting_from(start->result);
    review_job(job, worker);
    TrainingOptions options{.device = device_named(device),
                            .should_stop = [&] { return worker.should_stop(); }};
    if (options.device.is_cpu()) require_memory_for(job);
    require_trainable(job, problem.is<std::string>() ? problem.as<std::string>() : "");
    if (is_scored) {
      if (job.reference().solver()) require_petsc();
      options.reference =
          reference_for_scoring(job.reference(), worker.stage("reference")).solution;
    }
    const bool is_open = job.gauss_newton() && !has_given_budget(job);
    options.progress = worker.stage(
        "training", is_open ? ProgressDisplay::End::at_the_latest : ProgressDisplay::End::known);
    Trained trained{train(job, options), unchanged_inputs(job), options.reference};
    TrainingSummary& summary = trained.result.summary;
    if (summary.diverged) add_divergence_verdict(job, summary);
    // Whoever sets a budget expects a run that falls short.
    const bool is_expected = has_given_budget(job) && !counts_as_failure(job, summary);
    for (const std::string& text : summary.warnings) {
      is_expected ? worker.note(text) : worker.warn(text);
    }
    return trained;
  });
}

Solved solve_problem(const Value& problem, const std::string& scale, const Value& overrides,
                     bool uses_cache, py::object stream) {
  Worker worker(std::move(stream));
  return worker.solve([&] {
    // The whole problem is checked, so that a misspelt table is never passed over.
    const ReferenceJob job = TrainingJob(settings_for(problem, scale, overrides)).reference();
    job.require_available();
    if (job.solver()) require_petsc();
    const Progress progress = worker.stage("reference");
    const GridSolution solution = uses_cache
                                      ? cached_reference(job, numerical_petsc_options(), progress)
                                      : job.solve(progress);
    worker.add_notes(solution.notes);
    return Solved{job.settings(), solution,
                  [job, solution](const Path& path) { job.write(path, solution); }};
  });
}

Solved read_solved(const Path& path) {
  const Hdf5Reader file = open_result(path, "reference");
  const Value settings = stored_settings(file);
  const auto copy = [source = absolute(path)](const Path& target) {
    AtomicFile draft(target);
    copy_file(source, draft.temporary(), std::filesystem::copy_options::overwrite_existing);
    draft.commit();
  };
  return {settings, read_hdf5_solution(file, read_problem(Settings(settings))), copy};
}

QuantityReader reader_for(const ContinuousSolution& solution) {
  return {solution.settings(), solution.problem(), solution.learned()};
}

/// Shapes: [n] for each axis -> [n] for each field and expression.
Columns predict_at(const ContinuousSolution& solution, const std::vector<Tensor>& coordinates,
                   const std::vector<std::string>& expressions) {
  constexpr int64_t block = 1 << 17;
  Worker worker{py::none()};
  return worker.run([&] {
    const std::vector<Quantity> wanted = reader_for(solution).columns(expressions, "expressions");
    const int64_t n = coordinates.at(0).size(0);
    Columns columns;
    for (const Quantity& each : wanted)
      columns.emplace_back(each.name, at::empty({n}, at::kDouble));
    PredictionCounts counts;
    for (int64_t first = 0; first < n && !worker.should_stop(); first += block) {
      GridSolution points{.is_scattered = true};
      for (std::size_t a = 0; a < coordinates.size(); ++a) {
        points.coordinates.push_back(
            {solution.axes().at(a).name,
             coordinates[a].slice(0, first, first + block).to(at::kDouble)});
      }
      const GridSolution found = predict(solution, wanted, points, &counts);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        columns[k].second.slice(0, first, first + block).copy_(found.fields[k].values);
      }
    }
    if (counts.extrapolated > 0) {
      worker.warn(std::format(
          "{} of {} points lie outside the domain that was solved on, so their values are "
          "extrapolated",
          counts.extrapolated, counts.points));
    }
    return columns;
  });
}

/// The values, on the grid of the coordinates that follow them.
std::pair<std::vector<double>, Columns> integral_of(const ContinuousSolution& solution,
                                                    const std::string& text,
                                                    const std::vector<std::string>& held) {
  Worker worker{py::none()};
  return worker.run([&] {
    QuantityReader reader = reader_for(solution);
    const IntegralValues found =
        integrate(solution, reader.integrals({"total=" + text}, "integrate").at(0),
                  reader.slices(held, solution.axes(), "integrate"), worker.stage(""));
    if (!found.has_converged) worker.warn("the quadrature of `" + text + "` has not converged");
    return std::pair(found.values, columns_in(found.coordinates));
  });
}

/// That against which it was scored, if it can still be had.
std::optional<GridSolution> reference_of(const Trained& run, Worker& worker) {
  if (run.source.empty() || !run.result.summary.rel_l2) return run.reference;
  try {
    require_petsc();
    return reference_of_run(open_result(run.source, "training"), worker.stage("reference"));
  } catch (const std::runtime_error& failure) {
    worker.warn(std::string("drawn without its reference: ") + failure.what());
    return std::nullopt;
  }
}

/// `run` is null for a reference.
void write_scene_of(const ContinuousSolution& solution, const Trained* run,
                    const FigureRequest& request, const Path& path) {
  Worker worker{py::none()};
  write_scene(path, worker.solve([&] {
    check_request(solution, request);
    std::optional<Comparison> comparison;
    if (const auto reference = run ? reference_of(*run, worker) : std::nullopt) {
      comparison = {*reference, ContinuousSolution::of_reference(solution.settings(), *reference)};
    }
    return scene_of(solution, request, comparison);
  }));
}

/// Each step as the name of a function of torch, and its arguments, in which a 1-tuple stands for
/// the result of an earlier step.
py::list graph_of(const Trained& run) {
  const TrainedModel model(run.result);
  py::list steps;
  for (const PlainStep& step : plain_graph(model.windows(), model.problem())) {
    const auto result = [](PlainStep::Result earlier) { return py::make_tuple(earlier.step); };
    py::list arguments;
    for (const PlainStep::Argument& argument : step.arguments) {
      arguments.append(std::visit(
          [&]<class Kind>(const Kind& given) -> py::object {
            if constexpr (std::is_same_v<Kind, PlainStep::Result>) {
              return result(given);
            } else if constexpr (std::is_same_v<Kind, std::vector<PlainStep::Result>>) {
              py::list items;
              for (const PlainStep::Result earlier : given) items.append(result(earlier));
              return items;
            } else {
              return py::cast(given);
            }
          },
          argument));
    }
    steps.append(py::make_tuple(step.function, arguments));
  }
  return steps;
}

std::map<std::string, Tensor> history_of(const Trained& run) {
  std::map<std::string, Tensor> series = run.result.history.series().entries();
  series["seconds"] = at::tensor(run.result.history.seconds(), at::kDouble);
  return series;
}

void require_output(const Path& path, const std::string& kind, bool is_forced) {
  require_replaceable({.path = path, .kind = kind, .is_forced = is_forced});
}

}  // namespace

void bind_solutions(py::module_& module) {
  py::class_<FigureRequest>(module, "FigureRequest")
      .def(py::init<std::vector<std::string>, std::vector<std::string>, std::vector<std::string>,
                    std::optional<std::string>, bool>());

  py::class_<ContinuousSolution>(module, "Continuous")
      .def_property_readonly("axes",
                             [](const ContinuousSolution& self) { return names_of(self.axes()); })
      .def_property_readonly("fields",
                             [](const ContinuousSolution& self) { return self.problem().fields; })
      .def("predict", predict_at)
      .def("integrate", integral_of)
      .def("write_scene", write_scene_of);

  py::class_<Trained>(module, "Trained")
      .def_property_readonly("summary",
                             [](const Trained& self) { return run_as_json(self.result.summary); })
      .def_property_readonly("settings", [](const Trained& self) { return self.result.settings; })
      .def("history", history_of)
      .def("graph", graph_of)
      .def("report",
           [](const Trained& self) {
             return run_as_text(self.result.summary, read_problem(Settings(self.result.settings)));
           })
      .def("continuous",
           [](const Trained& self) { return ContinuousSolution(TrainedModel(self.result)); })
      .def("save", [](const Trained& self, const Path& path, bool is_forced) {
        require_output(path, "training", is_forced);
        std::vector<Path> inputs = self.inputs;
        std::erase_if(inputs, [](const Path& input) { return !exists(input); });
        write_run(path, self.result, inputs);
      });

  py::class_<Solved>(module, "Solved")
      .def_readonly("settings", &Solved::settings)
      .def_property_readonly("estimated_error",
                             [](const Solved& self) { return self.solution.estimated_error; })
      .def("coordinates", [](const Solved& self) { return columns_in(self.solution.coordinates); })
      .def("fields", [](const Solved& self) { return columns_in(self.solution.fields); })
      .def("locations", [](const Solved& self) { return self.solution.describe_locations(); })
      .def(
          "continuous",
          [](const Solved& self) { return continuous_reference(self.settings, self.solution, {}); })
      .def("save", [](const Solved& self, const Path& path, bool is_forced) {
        require_output(path, "reference", is_forced);
        self.write(path);
      });

  module.def("train", train_problem);
  module.def("solve", solve_problem);
  module.def("read_solved", read_solved);
  module.def("read_trained", [](const Path& path) {
    return Trained{.result = read_run(path), .source = absolute(path)};
  });
}

}  // namespace residua::python
