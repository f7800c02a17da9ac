#include "jobs/reference/reference_job.hpp"

#include <algorithm>
#include <format>

#include "core/memory.hpp"
#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/printer.hpp"
#include "equation/program.hpp"
#include "io/toml.hpp"
#include "jobs/reference/range_members.hpp"
#include "jobs/reference/reference_file.hpp"
#include "pinn/assessment/score_samples.hpp"
#include "solvers/discretization/elements/weak_form.hpp"
#include "solvers/petsc/options.hpp"

namespace residua {
namespace {

/// Where an exact solution is given, if it `is_beyond_grids`.
constexpr int64_t scattered_points = 1 << 15;

/// For the points of a problem's grid, and so many copies of each field on them.
void require_memory_for_grid(const Problem& problem, int64_t copies) {
  const auto points = static_cast<double>(c10::multiply_integers(problem.grid));
  require_memory(8 * points * (2 * std::ssize(problem.axes) + copies * std::ssize(problem.fields)),
                 std::format("a reference of {:.3g} points", points),
                 "lower reference.grid, or solve where there is more memory");
}

}  // namespace

ReferenceJob::ReferenceJob(const Problem& problem, const Settings& root)
    : problem_(with_stated_conditions(problem)), root_(root), settings_(Value::Table{}) {
  const Settings reference = root.table("reference");
  choose_source(reference);
  // The keys of other solvers are allowed, and have no bearing on the solution.
  for (const ReferenceSolver& other : reference_solvers()) {
    for (const std::string& key : other.keys) {
      if (!solver_ || std::ranges::count(solver_->keys, key) == 0) reference.leave_out(key);
    }
  }
  reference.refuse_unread();

  const Value resolved = root.resolved();
  for (const char* key :
       {"fields", "domain", "parameters", "define", "equations", "initial", "boundary", "transform",
        "exact", "score", "reference", "tables", "shapes"}) {
    if (const Value* value = resolved.find(key)) settings_[key] = *value;
  }
}

void ReferenceJob::choose_source(const Settings& reference) {
  std::vector<std::string> choices = names_of(reference_solvers());
  choices.insert(choices.begin(), {"auto", "none"});
  const std::string solver = reference.choice("solver", "auto", choices);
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
    choose_exact();
  } else {
    choose_solver(reference, solver);
  }
}

void ReferenceJob::choose_exact() {
  for (const Expression& field : problem_.exact) {
    if (const LearnedParameter* learned = learned_in(field, problem_.learned)) {
      why_unavailable_ = "[exact] names `" + learned->name + "`, which is learned";
      return;
    }
  }
  source_ = Source::exact;
}

void ReferenceJob::choose_solver(const Settings& reference, const std::string& name) {
  if (!problem_.learned.empty()) {
    why_unavailable_ =
        "a solver needs a value for `" + problem_.learned.front().name + "`, which is learned";
    if (name == "auto") return;
    throw reference.error("solver", why_unavailable_,
                          "remove this key, or give [exact] or `reference.file` instead");
  }
  if (std::ssize(domain_axes(problem_)) - (problem_.has_time() ? 1 : 0) >= max_grid_axes) {
    why_unavailable_ = "no solver covers more than three axes in space";
    if (name == "auto") return;
    throw reference.error("solver", why_unavailable_,
                          "remove this key, or give [exact] or `reference.file` instead");
  }
  if (!parameter_axes(problem_).empty()) return choose_members(reference);
  std::vector<std::string> gaps;
  for (const ReferenceSolver& solver : reference_solvers()) {
    if (name != "auto" && name != solver.name) continue;
    const bool is_ruled_out = solver.needs_box && elements::are_needed_for(problem_);
    if (is_ruled_out && name == "auto") continue;
    try {
      if (is_ruled_out) throw NotCovered("it needs a plain box, with conditions on whole sides");
      posed_ = solver.pose(problem_, reference);
      solver_ = &solver;
      source_ = Source::solver;
      return;
    } catch (const NotCovered& gap) {
      if (name != "auto") {
        throw reference.error(
            "solver", std::format("`{}` does not cover the problem, since {}", name, gap.what()),
            "remove this key, or give [exact] or `reference.file` instead");
      }
      gaps.push_back(std::format("\n    {}: {}", solver.name, gap.what()));
    }
  }
  why_unavailable_ = "no solver covers the problem" + join(gaps, "");
}

void ReferenceJob::choose_members(const Settings& reference) {
  if (const double count = member_count(problem_); count > most_members) {
    why_unavailable_ =
        std::format("the ranges would take {:g} solves, and the most is {}", count, most_members);
    return;
  }
  for (const std::string& key : reference.keys()) reference.raw(key);  // The members check them.
  for (const Value& settings : member_settings(problem_, root_.resolved())) {
    const Settings root(settings);
    const ReferenceJob& member = members_.emplace_back(read_problem(root), root);
    posed_.cost += member.posed_.cost;
    if (member.available()) continue;
    why_unavailable_ = member.why_unavailable_;
    members_.clear();
    return;
  }
  solver_ = members_.front().solver_;
  source_ = Source::solver;
}

GridSolution ReferenceJob::solve_members(MPI_Comm comm, const Progress& progress,
                                         double seconds) const {
  const Stopwatch clock;
  std::vector<GridSolution> solutions;
  solutions.reserve(members_.size());
  for (const ReferenceJob& member : members_) {
    const auto done = static_cast<double>(solutions.size());
    solutions.push_back(member.solve_on(
        member.solver_->uses_ranks ? comm : MPI_COMM_SELF,
        [&](double share, std::string_view remark) {
          progress((done + share) / std::ssize(members_), remark);
        },
        seconds - clock.seconds()));
  }
  return joined_members(problem_, solutions);
}

std::string ReferenceJob::source() const {
  constexpr std::array names = {"none", "file", "exact"};
  return solver_ ? solver_->name : names.at(static_cast<std::size_t>(source_));
}

void ReferenceJob::require_available() const {
  if (available()) return;
  throw root_.error("", why_unavailable_,
                    "give [exact] or `reference.file`; training needs neither");
}

Value ReferenceJob::settings() const {
  Value identity = settings_;
  identity.erase("reference.file");
  if (solver_) identity["solver"] = Value::Array{solver_->name, solver_->revision};
  Value::Array members;
  members.reserve(members_.size());
  for (const ReferenceJob& member : members_) members.push_back(member.settings().at("solver"));
  if (!members.empty()) identity["members"] = std::move(members);
  return identity;
}

std::vector<Path> ReferenceJob::inputs() const {
  return source_ == Source::file ? std::vector{file_} : std::vector<Path>{};
}

bool ReferenceJob::is_prescribed() const {
  const Settings reference = root_.table("reference");
  return settings_.at("reference.solver") != Value("auto") || reference.has("modes") ||
         reference.has("cells") || reference.has("shock_cells") || reference.has("first_cells");
}

double ReferenceJob::cost() const {
  constexpr double reading = 0.05;
  return reading + posed_.cost;
}

GridSolution ReferenceJob::solve(const Progress& progress, double seconds) const {
  return solve_on(MPI_COMM_SELF, progress, seconds);
}

GridSolution ReferenceJob::solve_on(MPI_Comm comm, const Progress& progress, double seconds) const {
  require_available();
  if (source_ == Source::file) return read_reference_file(file_, problem_);
  require_memory_for_grid(problem_, /*copies=*/solver_ ? 4 : 2);
  if (source_ == Source::exact) return evaluate_exact();
  if (!members_.empty()) return solve_members(comm, progress, seconds);
  try {
    const ConvergedSolution converged = posed_.solve(comm, seconds, progress);
    GridSolution solution = named(converged.solution);
    solution.is_scattered = converged.points.defined();
    for (int64_t a = 0; solution.is_scattered && a < converged.points.size(1); ++a) {
      solution.coordinates[a].values = converged.points.select(1, a).contiguous();
    }
    solution.elements = converged.elements;
    solution.estimated_error = converged.estimated_error;
    solution.petsc_options = join(numerical_petsc_options(), " ");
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
  const bool is_scattered = problem_.geometry || is_beyond_grids(problem_);
  const Tensor points = is_beyond_grids(problem_) ? sample_points(problem_, problem_.axes,
                                                                  scattered_points, RandomStream(1))
                                                  : grid_points_in_domain(problem_);
  const std::vector<Tensor> values =
      outputs(points, Program(derivatives, problem_.parameters)(points, {}));

  SampledSolution sampled;
  for (const Tensor& output : values) {
    const bool is_field = sampled.fields.size() < problem_.fields.size();
    if (const Tensor bad = output.isfinite().logical_not().nonzero(); bad.numel() > 0) {
      const std::string place = written_point(points[bad[0].item<int64_t>()], problem_);
      throw root_.table(is_field ? "exact" : "score")
          .error(is_field ? problem_.fields[sampled.fields.size()]
                          : problem_.scores[sampled.scores.size()].name,
                 "this is not a finite number at " + place,
                 "give its limit there, with where(a < b, p, q)");
    }
    (is_field ? sampled.fields : sampled.scores)
        .push_back(is_scattered ? output.contiguous() : output.reshape(problem_.grid));
  }
  GridSolution solution = named(sampled);
  solution.is_scattered = is_scattered;
  for (int64_t a = 0; is_scattered && a < points.size(1); ++a) {
    solution.coordinates[a].values = points.select(1, a).contiguous();
  }
  return solution;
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
  solution.petsc_options = Settings(file.attributes()).text("petsc_options", "");
  for (const Score& score : problem_.scores) {
    const std::string own = "scores/" + score.name;
    const std::string dataset = file.has_dataset(own) ? own : dataset_of_field(file, score.name);
    solution.scores.push_back({score.name, read_values(file, dataset, solution)});
  }
  return solution;
}

}  // namespace residua
