#include "jobs/reference/reference_job.hpp"

#include <cmath>
#include <format>

#include "equation/program.hpp"
#include "io/toml.hpp"
#include "jobs/reference/reference_file.hpp"

namespace residua {
namespace {

/// Collocation points in the finest solve allowed. Each takes about half a kilobyte per field.
constexpr double max_collocation_points = 1 << 22;
constexpr const char* fourier_keys[] = {"modes", "refinements", "tolerance", "max_steps"};

double collocation_points(const Problem& problem, int64_t modes) {
  double points = 1;
  for (const Axis& axis : problem.axes) {
    if (axis.name != "t") points *= static_cast<double>(axis.periodic ? modes : 2 * modes);
  }
  return points;
}

FourierSettings read_fourier_settings(const Settings& reference, const Problem& problem) {
  // By the number of axes in space.
  constexpr std::array<int64_t, max_axes> modes = {256, 256, 64, 16};
  constexpr std::array<int64_t, max_axes> refinements = {5, 5, 2, 2};
  const std::size_t space = problem.axes.size() - (problem.has_time() ? 1 : 0);
  const FourierSettings fallback;
  return {.modes = reference.integer("modes", modes.at(space), {.min = 4, .max = 1 << 20}),
          .refinements = static_cast<int>(
              reference.integer("refinements", refinements.at(space), {.min = 0, .max = 16})),
          .tolerance = reference.number("tolerance", fallback.tolerance, {.min = 1e-13, .max = 1}),
          .max_steps = reference.integer("max_steps", fallback.max_steps, {.min = 1, .max = 1e9})};
}

}  // namespace

ReferenceJob::ReferenceJob(const Problem& problem, const Settings& root)
    : problem_(problem), root_(root), settings_(Value::Table{}) {
  const Settings reference = root.table("reference");
  fourier_settings_ = read_fourier_settings(reference, problem);
  choose_source(reference);
  reference.refuse_unread();

  if (source_ == Source::fourier) {
    const int64_t finest = fourier_settings_.modes << fourier_settings_.refinements;
    if (collocation_points(problem, finest) > max_collocation_points) {
      throw reference.error("modes", std::format("refining could reach {} modes per axis", finest),
                            "lower `reference.modes` or `reference.refinements`");
    }
  } else {
    for (const char* key : fourier_keys) reference.leave_out(key);
  }
  const Value resolved = root.resolved();
  for (const char* key : {"fields", "domain", "parameters", "define", "equations", "initial",
                          "boundary", "exact", "score", "reference"}) {
    if (const Value* value = resolved.find(key)) settings_[key] = *value;
  }
}

void ReferenceJob::choose_source(const Settings& reference) {
  const std::string solver = reference.choice("solver", "auto", {"auto", "fourier", "none"});
  const Value* file = reference.raw("file");
  if (file && (!file->is<std::string>() || file->as<std::string>().empty())) {
    throw reference.error("file", "this is no path", "write the path of an HDF5 or CSV file");
  }
  if (solver == "none") {
    why_unavailable_ = "`reference.solver` is none";
  } else if (file && solver == "auto") {
    source_ = Source::file;
    file_ = path_in(*file);
  } else if (file) {
    throw reference.error("solver", "both a file and a solver are given", "remove one of them");
  } else if (!problem_.exact.empty() && solver == "auto") {
    source_ = Source::exact;
  } else {
    try {
      fourier_ = std::make_shared<const FourierSolver>(problem_);
      source_ = Source::fourier;
    } catch (const NotCovered& gap) {
      why_unavailable_ = std::string("no solver covers the problem, since ") + gap.what();
      if (solver == "fourier") {
        throw reference.error("solver", why_unavailable_, "give [exact] or `reference.file`");
      }
    }
  }
}

std::string ReferenceJob::source() const {
  constexpr std::array names = {"none", "file", "exact", "fourier"};
  return names.at(static_cast<std::size_t>(source_));
}

Value ReferenceJob::settings() const {
  Value identity = settings_;
  identity.erase("reference.file");
  return identity;
}

std::vector<Path> ReferenceJob::inputs() const {
  return source_ == Source::file ? std::vector{file_} : std::vector<Path>{};
}

double ReferenceJob::cost() const {
  constexpr double reading = 0.05;
  constexpr double seconds_per_point = 3e-4;  // Some thousand steps, as for the shipped problems.
  if (source_ != Source::fourier) return reading;
  return reading + seconds_per_point * collocation_points(problem_, fourier_settings_.modes);
}

GridSolution ReferenceJob::solve(const Progress& progress) const {
  if (source_ == Source::none) throw std::logic_error("no reference: " + why_unavailable_);
  if (source_ == Source::file) return read_reference_file(file_, problem_);
  if (source_ == Source::exact) return evaluate_exact();
  try {
    const ConvergedSolution converged = fourier_->solve(fourier_settings_, progress);
    GridSolution solution = named(converged.solution);
    solution.estimated_error = converged.estimated_error;
    return solution;
  } catch (const SolveFailure& failure) {
    Stop stop = failure.stop();
    stop.remedy += "; reference.solver=none skips the reference";
    throw SolveFailure(stop);
  }
}

GridSolution ReferenceJob::evaluate_exact() const {
  const Program outputs(fields_and_scores(problem_), problem_.parameters);
  std::vector<Expression> derivatives;
  for (const Derivative& derivative : outputs.derivatives()) {
    derivatives.push_back(problem_.exact[derivative.field].along(derivative.orders));
  }
  const Tensor points = grid_points(grid_coordinates(problem_));
  const std::vector<Tensor> values =
      outputs(points, Program(derivatives, problem_.parameters)(points, {}));

  SampledSolution sampled;
  for (const Tensor& output : values) {
    const bool is_field = sampled.fields.size() < problem_.fields.size();
    if (const Tensor bad = output.isfinite().logical_not().nonzero(); bad.numel() > 0) {
      std::vector<std::string> place;
      place.reserve(problem_.axes.size());
      for (int a = 0; a < points.size(1); ++a) {
        place.push_back(std::format("{} = {:g}", problem_.axes[a].name,
                                    points[bad[0].item<int64_t>()][a].item<double>()));
      }
      throw root_.table(is_field ? "exact" : "score")
          .error(is_field ? problem_.fields[sampled.fields.size()]
                          : problem_.scores[sampled.scores.size()].name,
                 "this is not a finite number at " + join(place),
                 "give its limit there, with where(a < b, p, q)");
    }
    (is_field ? sampled.fields : sampled.scores).push_back(output.reshape(problem_.grid));
  }
  return named(sampled);
}

GridSolution ReferenceJob::named(const SampledSolution& sampled) const {
  const auto with_names = [](const std::vector<std::string>& names,
                             const std::vector<Tensor>& tensors) {
    std::vector<NamedTensor> pairs;
    pairs.reserve(names.size());
    for (std::size_t k = 0; k < names.size(); ++k) pairs.push_back({names[k], tensors.at(k)});
    return pairs;
  };
  return {.coordinates = with_names(names_of(problem_.axes), grid_coordinates(problem_)),
          .fields = with_names(problem_.fields, sampled.fields),
          .scores = with_names(names_of(problem_.scores), sampled.scores)};
}

void ReferenceJob::write(const Path& path, const GridSolution& solution) const {
  write_solution(path, {.kind = "reference", .settings = settings_, .inputs = inputs()}, solution);
}

GridSolution ReferenceJob::read(const Path& path) const {
  const Hdf5Reader file = open_result(path, "reference");
  GridSolution solution = read_hdf5_solution(file, problem_);
  for (const Score& score : problem_.scores) {
    const std::string own = "scores/" + score.name;
    const std::string dataset = file.has_dataset(own) ? own : score.name;
    solution.scores.push_back({score.name, read_on_grid(file, dataset, solution.coordinates)});
  }
  return solution;
}

}  // namespace residua
