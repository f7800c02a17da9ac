#include "jobs/calibration/example_fit.hpp"

#include <algorithm>
#include <numeric>

#include "jobs/calibration/conventions.hpp"
#include "jobs/import/problem_text.hpp"
#include "jobs/ranking/case_array.hpp"
#include "jobs/ranking/finer_inputs.hpp"
#include "jobs/ranking/grid_change.hpp"

namespace residua::fitting {
namespace {

/// No proxy in time is asked to be more accurate, relative to the solution.
constexpr double finest_accuracy = 1e-5;
/// On one grid, a steady solve is as cheap to finish as to stop, and then differences are smooth.
constexpr double steady_accuracy = 1e-8;
constexpr int most_improvements = 6;
/// A proxy that has cost so many points times steps, and is still this far from the truth, belongs
/// to wrong values. Their shocks or turbulence are not worth resolving.
constexpr double costly_work = 1e6;
constexpr double hopeless_misfit = 0.1;

/// Shapes: [n, ...] -> [n].
Tensor row_norms(const Tensor& fields) { return fields.reshape({fields.size(0), -1}).norm(2, 1); }

/// An example that is all but zero does not outweigh the others.
Tensor sizes_of(const Tensor& fields) {
  const Tensor norms = row_norms(fields);
  return norms.clamp_min(0.01 * norms.square().mean().sqrt().item<double>());
}

double root_mean_square(const Tensor& values) {
  return values.square().mean().sqrt().item<double>();
}

/// Improves each proxy until its error is below `allowed`, which takes its distance from the truth.
/// Both are relative to `sizes`. Shape: [n, task].
Tensor proxies_for(ProxySolver& solver, const Tensor& truth, const Tensor& root_weights,
                   const Tensor& sizes, int64_t space_axes,
                   const std::function<double(double)>& allowed) {
  Tensor proxies = at::empty_like(truth);
  ProxyRequest request{.cases = std::vector<int64_t>(truth.size(0)),
                       .wanted = read_back(allowed(0.3) * sizes)};
  std::iota(request.cases.begin(), request.cases.end(), 0);
  for (int round = 0; round < most_improvements && !request.cases.empty(); ++round) {
    request.anchors = truth.index_select(0, at::tensor(request.cases, at::kLong));
    const Proxies found = solver.improve(request);
    ProxyRequest next;
    for (int64_t r = 0; const int64_t c : request.cases) {
      const int64_t row = r++;
      const ProxyStatus& status = found.status[row];
      if (!status.failure.empty() && round > 0) continue;
      if (!status.failure.empty()) {
        throw SolveFailure({.solver = "the solve of an example",
                            .reason = status.failure.substr(0, status.failure.find('\n')),
                            .residual = NAN,
                            .remedy = "check that the inputs are those of this physics"});
      }
      proxies[c] = found.values[row];
      if (status.is_last || !found.errors.defined()) continue;
      const auto size = sizes[c].item<double>();
      const auto distance = ((proxies[c] - truth[c]) * root_weights[c]).norm().item<double>();
      const double work = std::pow(status.refinement, space_axes) * truth[c].numel() * status.steps;
      if (work > costly_work && distance > hopeless_misfit * size) continue;
      const double wanted = size * allowed(distance / size);
      const auto directed = row_norms(found.errors[row] * root_weights[c]).sum().item<double>();
      if (directed + status.undirected_error <= wanted) continue;
      next.cases.push_back(c);
      next.wanted.push_back(wanted);
    }
    request = next;
  }
  return proxies;
}

}  // namespace

ExampleFit::ExampleFit(SolvedExamples examples) : examples_(std::move(examples)) {
  examples_.settings.erase("inputs");
  examples_.settings = with_required_attributes(examples_.settings, examples_.solutions.dim() - 2);
  const AxisNames axes = names_of(physics_kind(Settings(examples_.settings)).axes);
  has_time_ = axes.front() == "time";
  space_axes_ = count_space_axes(axes);
  input_frame_ = input_frame(examples_, has_time_, space_axes_);
  if (const Value* text = examples_.settings.find("problem")) {
    written_duration_ = duration_of(describe(*text));
  }
}

ExampleFit ExampleFit::with_first(int64_t count) const {
  ExampleFit fewer = *this;
  for (auto& [name, stored] : fewer.examples_.inputs) stored = stored.slice(0, 0, count);
  fewer.examples_.solutions = examples_.solutions.slice(0, 0, count);
  return fewer;
}

ExampleFit ExampleFit::up_to_frame(int64_t frame) const {
  ExampleFit shorter = *this;
  if (frame >= intervals()) return shorter;
  shorter.examples_.solutions = examples_.solutions.slice(1, 0, frame + 1);
  shorter.share_of_duration_ *= static_cast<double>(frame) / static_cast<double>(intervals());
  return shorter;
}

int64_t ExampleFit::intervals() const {
  if (!has_time_ || (examples_.settings.find("problem") && !written_duration_)) return 1;
  return std::max<int64_t>(examples_.solutions.size(1) - 1, 1);
}

int ExampleFit::finest_level() const {
  const int64_t most = has_time_ ? int64_t{1} << (space_axes_ == 1 ? 10 : 14) : 1 << 17;
  const int64_t points =
      c10::multiply_integers(at::IntArrayRef(input_frame_).slice(0, space_axes_));
  int level = 0;
  while (space_axes_ > 0 && level < 3 && (points << ((level + 1) * space_axes_)) <= most) ++level;
  return level;
}

double ExampleFit::baseline() const {
  const Tensor& solutions = examples_.solutions;
  const Tensor last = has_time_ ? solutions.select(1, -1) : solutions;
  const auto misfit_of = [&](const Tensor& guess) {
    return root_mean_square(row_norms(last - guess) / sizes_of(last));
  };
  double best = misfit_of(last.mean(0));
  const auto initial = examples_.inputs.find("initial");
  if (has_time_ && solutions.size(1) > 1) {
    best = std::min(best, misfit_of(solutions.select(1, 0)));
  } else if (initial != examples_.inputs.end() && initial->second.sizes() == last.sizes()) {
    best = std::min(best, misfit_of(initial->second));
  }
  return best;
}

Value ExampleFit::attributes_of(const Calibration& calibration) const {
  Calibration shortened = calibration;
  if (share_of_duration_ != 1) {
    const Value* duration = calibration.settings.find("duration");
    shortened.settings["duration"] =
        share_of_duration_ * (duration ? duration->number() : written_duration_.value());
  }
  Value given = examples_.settings;
  for (const NumberAttribute& each : number_attributes) given.erase(each.name);
  Value attributes = shortened.laid_over(given);
  attributes.erase("inputs");
  attributes.erase("substeps");  // The proxy chooses its own.
  return attributes;
}

std::vector<CaseInputs> ExampleFit::cases_of(const Calibration& calibration,
                                             const PhysicsFamily& family) const {
  std::vector<CaseInputs> cases(examples_.solutions.size(0));
  for (const InputLayout& layout : family.inputs()) {
    if (const Value* number = calibration.settings.find("inputs." + layout.name)) {
      const Tensor constant = at::full(layout.shape, number->number(), at::kDouble);
      for (CaseInputs& inputs : cases) inputs[layout.name] = constant;
    } else if (examples_.inputs.contains(layout.name)) {
      const Tensor& stored = examples_.inputs.at(layout.name);
      const auto conversion = calibration.inputs.find(layout.name);
      const Tensor all =
          conversion == calibration.inputs.end() ? stored : conversion->second.to_physical(stored);
      for (int64_t c = 0; c < std::ssize(cases); ++c) cases[c][layout.name] = all[c];
    }
  }
  return cases;
}

Residuals ExampleFit::solve(const Hypothesis& hypothesis, double accuracy) const {
  const Calibration calibration = hypothesis.calibration();
  Value attributes = attributes_of(calibration);
  Tensor stored = examples_.solutions;
  if (const at::IntArrayRef frame = stored.sizes().slice(has_time_ ? 2 : 1);
      frame != input_frame_) {
    if (coarser_of(frame, input_frame_) == input_frame_) {
      stored = GridChange(attributes, frame, input_frame_)(stored);
    } else if (has_time_ || !attributes.find("task_points")) {
      attributes["input_points"] =
          input_points_of(at::IntArrayRef(input_frame_).slice(0, space_axes_));
    }
  }
  const Settings read(attributes);
  const auto family = make_library_family(physics_kind(read), read, stored.sizes().slice(1));
  const auto solver =
      family->proxy_solver(cases_of(calibration, *family), {.level = hypothesis.level});

  const Tensor scaled = stored * calibration.solution.scale;
  const Tensor tasks = solver->tasks(at::stack({scaled + calibration.solution.offset, scaled}, 1));
  const Tensor truth = tasks.select(1, 0).contiguous();
  const Tensor root_weights = solver->weights().sqrt();
  const Tensor sizes = sizes_of(tasks.select(1, 1) * root_weights);
  const Tensor norm_ratios = sizes / sizes_of(truth * root_weights);
  // About a large enough offset, any equation is nearly linear, and any misfit a small share.
  if (norm_ratios.median().item<double>() < 0.02) {
    throw InputError({.place = "`solution.offset`",
                      .cause = "is over fifty times the size of the solutions",
                      .remedy = "store the solutions in the equation's own units"});
  }
  const auto allowed = [&](double misfit) {
    if (!has_time_ && hypothesis.level) return steady_accuracy;
    // Values that fit badly may also be hard to solve for, as when they make shocks.
    const double share = std::min(accuracy * std::max(misfit / 0.03, 1.0), 0.1);
    return std::max(share * std::min(misfit, 1.0), finest_accuracy);
  };
  const Tensor proxies = proxies_for(*solver, truth, root_weights, sizes, space_axes_, allowed);

  const Tensor rows =
      ((proxies - truth) * root_weights).reshape({truth.size(0), -1}) / sizes.unsqueeze(1);
  const double misfit = root_mean_square(row_norms(rows));
  if (!std::isfinite(misfit)) {
    throw SolveFailure({.solver = "the solve of an example",
                        .reason = "its result is not finite",
                        .residual = NAN,
                        .remedy = "check that the inputs are those of this physics"});
  }
  return {.rows = rows, .norm_ratios = norm_ratios, .misfit = misfit};
}

Residuals ExampleFit::operator()(const Hypothesis& hypothesis, double accuracy) const {
  try {
    return solve(hypothesis, accuracy);
  } catch (const InputError&) {
    return {.failure = std::current_exception()};
  } catch (const SolveFailure&) {
    return {.failure = std::current_exception()};
  }
}

}  // namespace residua::fitting
