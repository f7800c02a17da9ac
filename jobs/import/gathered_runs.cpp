#include "jobs/import/gathered_runs.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "core/memory.hpp"
#include "equation/domain.hpp"
#include "jobs/import/problem_difference.hpp"
#include "jobs/training/run_file.hpp"
#include "jobs/training/trained_model.hpp"
#include "rank/shared_response.hpp"
#include "solvers/discretization/differences/stencil.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"

namespace residua {
namespace {

using Shape = std::vector<int64_t>;

/// A grid will do once halving it moves the solution by less than this share of the best run's
/// error. Its own error is then, at fourth order, a fiftieth of that run's.
constexpr double resolved_share = 0.3;

constexpr int64_t points_in_shapes = 4096;

/// By the number of axes in space.
struct GridLadder {
  int64_t frames;
  int64_t first_cells;
  int64_t last_cells_in_time;
  int64_t last_cells_if_steady;
};
constexpr std::array<GridLadder, 4> ladders = {
    {{201, 1, 1, 1}, {51, 64, 4096, 4096}, {21, 16, 128, 256}, {11, 16, 64, 64}}};

bool is_run(const ModelRequest& model) {
  return is_hdf5(model.file) && Hdf5Reader(model.file).attributes()["kind"] == Value("training");
}

void require_only_runs(const ImportRequest& request) {
  const auto refuse = [](std::string place) {
    return InputError({.place = std::move(place),
                       .cause = "does not apply to training results, which solve one case each",
                       .remedy = "leave it out"});
  };
  for (const auto& [flag, is_given] : {std::pair("--inputs", !request.inputs.empty()),
                                       {"--calibration", !request.calibration_file.empty()},
                                       {"--cases", request.cases.has_value()},
                                       {"--final-frame", request.keeps_final_frame_only},
                                       {"--axes", !request.input_axes.empty()},
                                       {"--truth-out", !request.truth_out.empty()}}) {
    if (is_given) throw refuse(flag);
  }
  for (const ModelRequest& model : request.models) {
    if (!is_run(model)) {
      throw InputError({.file = model.file,
                        .cause = "is no result of `residua train`, but another model is",
                        .remedy = "give only training results, or only predictions on one grid"});
    }
    if (!model.array.empty()) throw refuse(":" + model.array);
    if (!model.axes.empty()) throw refuse("--axes");
    if (model.initial_frame != 0) throw refuse("--initial-frame");
  }
}

/// The runs on one grid.
struct Sampling {
  Shape grid{};  ///< With time.
  std::vector<Tensor> coordinates{};
  std::vector<Tensor> predictions{};
};

/// The solution on one grid, and the size of the best run's error beside it.
struct Trial {
  Tensor solution{};
  double best_error = NAN;
};

class Gatherer {
 public:
  explicit Gatherer(const ImportRequest& request)
      : request_(request), given_(request.settings), declared_(given_) {
    read_inputs();
    problem_ = declared_.for_case(inputs_).problem;
    for (const ModelRequest& model : request.models) open_run(model);
    // One case is cheap to solve in full, and a PINN is compared at all times.
    attributes_ = Value::Table{{"physics", "equation"}};
    if (is_plain_box(problem_)) attributes_["correction"] = "full";
    if (problem_.has_time()) attributes_["task"] = "trajectory";
    attributes_.merge(request.settings);
    attributes_.erase("grid");
    attributes_.erase("inputs");
  }

  GatheredRuns gather(const Progress& progress) && {
    const Sampling sampling = choose_sampling(progress);
    family_for(sampling)->pose(inputs_);
    GatheredRuns gathered{
        .attributes = attributes_,
        .cases = {.range = {.count = 1}, .read = [all = inputs_](int64_t) { return all; }},
        .notes = notes_};
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const Tensor prediction = sampling.predictions[i];
      gathered.models.push_back(
          {.name = request_.models[i].name,
           .predict = [=](const InputBatch&) { return prediction.unsqueeze(0); }});
    }
    for (std::size_t a = 0; a < sampling.coordinates.size(); ++a) {
      gathered.coordinates[problem_.axes[a].name] = sampling.coordinates[a];
    }
    return gathered;
  }

 private:
  int64_t time_axes() const { return problem_.has_time() ? 1 : 0; }
  Shape in_space(const Shape& grid) const { return {grid.begin() + time_axes(), grid.end()}; }

  void read_inputs() {
    const Settings numbers = given_.table("inputs");
    for (const std::string& name : declared_.coefficients()) {
      const double number = numbers.number(name, 0);
      if (numbers.has(name)) inputs_[name] = at::scalar_tensor(number, at::kDouble);
    }
    numbers.refuse_unread();
  }

  void open_run(const ModelRequest& model) {
    const TrainedModel& run = runs_.emplace_back(
        read_trained_model(model.file, TrainedModel::Which::last, request_.device));
    if (const auto difference = problem_difference(run.problem(), problem_)) {
      throw InputError({.file = model.file,
                        .cause = "was trained on another problem: " + *difference,
                        .remedy = "gather runs of one problem, and name it with the same --scale "
                                  "and --set as in training"});
    }
    if (problem_.has_time() && run.end() < problem_.axes.front().max) {
      notes_.push_back(std::format(
          "`{}` was not trained up to the last time, but is judged on all times", model.name));
    }
  }

  Shape read_grid() const {
    Shape grid = given_.integers("grid", {}, {.min = 2, .max = 1 << 20});
    const Shape space = grid.size() == problem_.axes.size() ? in_space(grid) : Shape{0};
    if (std::ranges::any_of(space, [](int64_t n) { return n < differences::least_points; })) {
      throw given_.error("grid", "is " + describe(grid),
                         std::format("give the points along each of {}, at least {} in space",
                                     join(names_of(problem_.axes)), differences::least_points));
    }
    double values = std::ssize(runs_) * std::ssize(problem_.fields);
    for (const int64_t points : grid) values *= static_cast<double>(points);
    if (values > LibraryLimits::case_values) {
      throw given_.error("grid",
                         std::format("gives the runs {:.3g} numbers, and the limit is {}", values,
                                     LibraryLimits::case_values),
                         "use fewer points");
    }
    const auto points = static_cast<double>(c10::multiply_integers(grid));
    require_memory(8 * (values + points * (std::ssize(grid) + std::ssize(problem_.fields))),
                   "sampling the runs on a grid of " + describe(grid), "give `grid` fewer points");
    return grid;
  }

  Sampling choose_sampling(const Progress& progress) {
    if (!is_plain_box(problem_)) return sample_at_points();
    return given_.has("grid") ? sample(read_grid()) : refine_grid(progress);
  }

  /// Their coordinates become inputs.
  Sampling sample_at_points() {
    if (given_.has("grid")) {
      throw given_.error("grid", "does not apply, since no grid follows this problem's boundary",
                         "leave it out, and the runs are compared at points of the domain");
    }
    Tensor points = geometry_of(problem_)->points_inside(points_in_shapes, RandomStream(0));
    for (int64_t a = 0; const Axis& axis : space_axes(problem_)) {
      inputs_[axis.name] = points.select(1, a++).contiguous();
    }
    Sampling sampling{.grid = {points_in_shapes}};
    if (problem_.has_time()) {
      const Axis& time = problem_.axes.front();
      const int64_t frames = ladders.at(points.size(1)).frames;
      const Tensor times = at::linspace(time.min, time.max, frames, at::kDouble);
      sampling.grid.insert(sampling.grid.begin(), frames);
      sampling.coordinates = {times};
      points = points_at_times(times, points);
    }
    sampling.predictions = predictions_at(points, sampling.grid);
    return sampling;
  }

  std::vector<Tensor> predictions_at(const Tensor& points, Shape shape) const {
    if (problem_.fields.size() > 1) shape.push_back(std::ssize(problem_.fields));
    std::vector<Tensor> predictions(runs_.size());
    std::ranges::transform(runs_, predictions.begin(), [&](const TrainedModel& run) {
      return run.predict(points).t().reshape(shape).contiguous();
    });
    return predictions;
  }

  Sampling sample(const Shape& grid) const {
    Problem gridded = problem_;
    gridded.grid = grid;
    gridded.repeats_ends = false;
    Sampling sampling{.grid = grid, .coordinates = grid_coordinates(gridded)};
    sampling.predictions = predictions_at(grid_points(sampling.coordinates), grid);
    return sampling;
  }

  std::unique_ptr<PhysicsFamily> family_for(const Sampling& sampling) const {
    const Settings attributes(attributes_);
    auto family = physics_kind(attributes).make(attributes, sampling.predictions.front().sizes());
    attributes.raw("grid");  // So that it can be suggested.
    attributes.refuse_unread();
    return family;
  }

  /// Throws SolveFailure.
  Trial try_grid(const Sampling& sampling) const {
    const std::unique_ptr<PhysicsFamily> family = family_for(sampling);
    const std::unique_ptr<Physics> physics = family->pose(inputs_);
    std::vector<Tensor> states;
    for (const Tensor& prediction : sampling.predictions) {
      if (prediction.isfinite().all().item<bool>()) states.push_back(physics->lift(prediction));
    }
    if (states.empty())
      states.push_back(physics->lift(sampling.predictions[0].nan_to_num(0, 0, 0)));
    const Tensor corrected = correct_anchor(*physics, at::stack(states), anchors.front()).state();
    Trial trial{.solution = family->truncate(corrected), .best_error = HUGE_VAL};
    for (const Tensor& prediction : sampling.predictions) {
      trial.best_error = std::fmin(trial.best_error, distance(prediction, trial.solution));
    }
    return trial;
  }

  /// Relative to the larger of the two.
  static double distance(const Tensor& a, const Tensor& b) {
    return ((a - b).norm() / at::maximum(a.norm(), b.norm()).clamp_min(1e-300)).item<double>();
  }

  Shape grid_of(const GridLadder& ladder, int64_t cells) const {
    Shape grid;
    grid.reserve(problem_.axes.size());
    for (const Axis& axis : problem_.axes) {
      grid.push_back(axis.name == "t" ? ladder.frames : cells + (axis.periodic ? 0 : 1));
    }
    return grid;
  }

  /// Keeps the error of the time steps well below the best run's. Returns whether it was so.
  bool fit_steps_to(double best_error) {
    if (!problem_.has_time() || given_.has("step_tolerance")) return true;
    const Value* used = attributes_.find("step_tolerance");
    const double tolerance = used ? used->number() : 1e-5;
    const double wanted = std::max(std::pow(10, std::floor(std::log10(best_error / 3))), 1e-9);
    if (!(wanted < tolerance)) return true;
    attributes_["step_tolerance"] = wanted;
    return false;
  }

  Sampling refine_grid(const Progress& progress) {
    const GridLadder& ladder = ladders.at(problem_.axes.size() - time_axes());
    const int64_t last = time_axes() ? ladder.last_cells_in_time : ladder.last_cells_if_steady;
    Sampling sampling;
    Trial coarse;
    std::string grid_note;
    for (int64_t cells = ladder.first_cells; cells <= last; cells *= 2) {
      const Shape coarse_grid = sampling.grid;
      sampling = sample(grid_of(ladder, cells));
      progress(static_cast<double>(cells) / (2.0 * last), "trying " + describe(sampling.grid));
      Trial fine;
      try {
        fine = try_grid(sampling);
        while (!fit_steps_to(fine.best_error)) fine = try_grid(sampling);
      } catch (const SolveFailure& failure) {
        // Too coarse a grid can fail where a finer one does not, but each try is costly.
        const bool failed_before = !coarse.solution.defined() && !coarse_grid.empty();
        grid_note = std::format(
            "the problem could not be solved on the grid {}, so `rank` will fail "
            "too: {}. A finer one may help, as in --set grid={}",
            describe(sampling.grid), failure.stop().reason, describe(grid_of(ladder, 4 * cells)));
        if (failed_before && cells >= 4 * ladder.first_cells) break;
        coarse = {};
        continue;
      }
      grid_note.clear();
      if (coarse.solution.defined()) {
        const BoxGrid space = grid_over(space_axes(problem_), in_space(sampling.grid));
        const Tensor restricted =
            transfer(fine.solution, space, space.with_shape(in_space(coarse_grid)), time_axes());
        const double change = distance(restricted, coarse.solution);
        const bool is_resolved = change <= resolved_share * fine.best_error;
        grid_note = std::format(
            "halving this grid changes the solution by {:.1e} of its norm, and the best run is "
            "{:.1e} from it{}",
            change, fine.best_error,
            is_resolved ? "" : ". The order of runs so near may be wrong; --set grid= refines it");
        if (is_resolved) break;
      }
      coarse = fine;
    }
    if (!grid_note.empty()) notes_.push_back(grid_note);
    return sampling;
  }

  const ImportRequest& request_;
  Settings given_;
  DeclaredProblem declared_;
  CaseInputs inputs_;
  Problem problem_;
  std::vector<TrainedModel> runs_;
  Value attributes_;
  std::vector<std::string> notes_;
};

}  // namespace

bool holds_runs(const std::vector<ModelRequest>& models) {
  std::set<Path> seen;
  return std::ranges::any_of(models, [&](const ModelRequest& model) {
    return seen.insert(model.file).second && is_run(model);
  });
}

GatheredRuns gather_runs(const ImportRequest& request, const Progress& progress) {
  require_only_runs(request);
  return Gatherer(request).gather(progress);
}

}  // namespace residua
