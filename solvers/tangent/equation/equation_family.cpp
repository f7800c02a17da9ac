#include "solvers/tangent/equation/equation_family.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "equation/free_constants.hpp"
#include "equation/printer.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"
#include "solvers/tangent/equation/equation_proxies.hpp"
#include "solvers/tangent/equation/outright.hpp"
#include "solvers/tangent/equation/steady_state.hpp"
#include "solvers/tangent/equation/steps.hpp"
#include "solvers/tangent/periodic/physics.hpp"
#include "solvers/tangent/points/point_family.hpp"
#include "solvers/tangent/quick_residuals.hpp"
#include "solvers/tangent/shooting.hpp"

namespace residua {
namespace {

using Shape = std::vector<int64_t>;

struct NamedDiscretisation {
  std::string_view name;
  Discretisation value;
};

constexpr std::array<NamedDiscretisation, 3> discretisations = {{
    {"auto", Discretisation::automatic},
    {"fourier", Discretisation::fourier},
    {"differences", Discretisation::differences},
}};

double length_of(const Axis& axis) { return axis.max - axis.min; }

/// The built-in physics read these attributes, but here [domain] decides.
void require_domain_to_agree(const Settings& attributes, const Problem& problem) {
  for (const Axis& axis : problem.axes) {
    std::vector<std::string> keys = {axis.name == "t" ? "duration" : "length_" + axis.name};
    if (axis.name == "x") keys.emplace_back("length");
    for (const std::string& key : keys) {
      if (!attributes.has(key)) continue;
      const double given = attributes.number(key, 0);
      if (std::abs(given - length_of(axis)) <= 1e-6 * length_of(axis)) continue;
      throw attributes.error(key,
                             std::format("is {:g}, but in the problem {} runs from {:g} to {:g}",
                                         given, axis.name, axis.min, axis.max),
                             "correct [domain], which decides, or leave this attribute out");
    }
  }
}

/// What a library's arrays call each axis of space, which is x, y or z whatever its own letter.
std::vector<std::string_view> array_letters(const Problem& problem) {
  constexpr std::string_view letters = "xyz";
  std::vector<std::string_view> names;
  std::size_t next = 0;
  for (const Axis& axis : space_axes(problem)) {
    const std::size_t latest = letters.size() - (space_axes(problem).size() - names.size());
    const std::size_t own = letters.find(axis.name);
    if (own != std::string_view::npos) next = std::clamp(own, next, latest);
    names.push_back(letters.substr(next++, 1));
  }
  return names;
}

class EquationFamily final : public PhysicsFamily, public QuickResiduals {
 public:
  EquationFamily(const Settings& attributes, DeclaredProblem declared, at::IntArrayRef prediction)
      : declared_(std::move(declared)),
        model_grid_(
            grid_over(space_axes(problem()), prediction.slice(problem().has_time() ? 1 : 0))),
        task_grid_(model_grid_.with_shape(read_task_points(attributes, model_grid_.shape()))),
        has_field_axis_(prediction.size() > problem().axes.size()),
        wanted_(choose_row(attributes, "solver", "auto", discretisations).value),
        corrects_fully_(attributes.choice("correction", "linear", {"linear", "full"}) == "full") {
    stored_ = declared_.stored_components(attributes, prediction, has_field_axis_);
    if (problem().has_time()) time_ = declared_.timeline(attributes, prediction.front());
    if (time_) periodic_.emplace(declared_, periodic_layout());
    cases_.emplace(declared_, wanted_,
                   TaskLayout{model_grid_, task_grid_.shape(), stored_, has_field_axis_, time_});
  }

  std::vector<InputLayout> inputs() const override {
    return declared_.input_layouts(stored(), model_grid_.shape(), with_fields(model_grid_.shape()));
  }

  Shape frame_shape() const override { return with_fields(task_grid_.shape()); }

  Shape task_shape() const override {
    Shape shape = frame_shape();
    if (time_ && time_->judges_all_frames) shape.insert(shape.begin(), time_->frames);
    return shape;
  }

  std::unique_ptr<Physics> pose(const CaseInputs& inputs) const override {
    if (has_free_constants()) return periodic_->pose(inputs);
    if (auto outright = outright_case(*cases_, inputs)) return pose_outright(std::move(*outright));
    DiscreteCase posed = on_grid(inputs, task_grid_);
    if (time_) return std::make_unique<Shooting>(time_of(posed), stepped(posed, 1));
    return std::make_unique<DeclaredSteadyState>(std::move(posed), frame_shape(), corrects_fully_);
  }

  std::unique_ptr<Physics> pose_quickly(const CaseInputs& inputs) const override {
    if (uses_fourier() && (has_free_constants() || !cases_->has_conservation_law({inputs}))) {
      return pose(inputs);
    }
    return pose_outright(cases_->outline(inputs));
  }

  bool steps_in_batches() const override {
    return periodic_ && wanted_ != Discretisation::differences;
  }

  std::unique_ptr<ProxySolver> proxy_solver(const std::vector<CaseInputs>& cases,
                                            const ProxyOptions& options) const override {
    const auto per_case = [this, options](const std::vector<CaseInputs>& some) {
      const bool needs_fourier =
          wanted_ == Discretisation::fourier || (uses_fourier() && model_grid_.lines.size() > 2);
      return needs_fourier ? PhysicsFamily::proxy_solver(some, options)
                           : equation_proxies(*cases_, some, options);
    };
    if (!has_free_constants() && (!periodic_ || wanted_ == Discretisation::differences ||
                                  cases_->has_conservation_law(cases))) {
      return per_case(cases);
    }
    return periodic_->proxy_solver(cases, options, per_case);
  }

  Tensor solve(const CaseInputs& inputs, int64_t refinement) const override {
    if (has_free_constants()) return periodic_->solve(inputs, refinement);
    if (const auto outright = outright_case(*cases_, inputs)) {
      return solve_outright(*outright, refinement);
    }
    const BoxGrid fine = task_grid_.refined(refinement);
    const DiscreteCase posed = on_grid(inputs, fine);
    const Tensor state = time_ ? Shooting(time_of(posed), stepped(posed, refinement)).solution()
                               : posed.equilibrium().view(with_fields(fine.shape()));
    return transfer(state, fine, task_grid_, time_axes());
  }

  Tensor truncate(const Tensor& state) const override {
    return transfer(time_ ? time_->stored(state) : state, task_grid_, model_grid_, time_axes());
  }

  std::vector<AxisCoordinates> coordinates() const override {
    const bool any_origin = std::ranges::none_of(problem().families, [](const Family& family) {
      return family.role != Role::initial && family.residual.names_coordinates();
    });
    std::vector<AxisCoordinates> axes;
    if (time_) {
      axes.push_back({.axis = "time",
                      .values = time_->coordinates().values,
                      .any_origin = any_origin,
                      .remedy = "make t in [domain] run from the first frame to the last"});
    }
    for (std::size_t a = 0; const Axis& axis : space_axes(problem())) {
      axes.push_back(
          {.axis = std::string(array_letters(problem())[a]),
           .values = model_grid_.lines[a++].coordinates(),
           .any_origin = any_origin,
           .remedy = std::format("make {} in [domain] span the grid, which holds {}", axis.name,
                                 axis.periodic ? "only the first end of a period"
                                               : "both walls, and not cell centres")});
    }
    return axes;
  }

  std::vector<std::string> description() const override {
    std::vector<std::string> lines = declared_.equation_lines();
    std::string fields = "the models give " + join(declared_.names_of(stored()));
    if (!model_grid_.shape().empty()) fields += " on " + model_grid_.description();
    if (task_grid_.shape() != model_grid_.shape()) {
      fields += ", lifted to " + task_grid_.description();
    }
    lines.push_back(fields);
    if (time_) lines.push_back(time_->description());
    lines.push_back(describe_method());
    if (has_free_constants()) return lines;
    std::ranges::move(describe_outright(*cases_), std::back_inserter(lines));
    return lines;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> lines = time_ ? time_->notes() : std::vector<std::string>();
    if (has_free_constants()) {
      lines.push_back(join(fields_with_free_constants(problem())) +
                      " is compared without its mean at each time, which the problem leaves free");
    }
    return lines;
  }

  int64_t working_values() const override {
    // Stages, or in a plane the sparse factors.
    const double m = std::ssize(declared_.components());
    const bool has_factors = !uses_fourier() && task_grid_.lines.size() > 1;
    double values = has_factors ? 500 * m * m : 100 * m;
    for (const int64_t points : task_grid_.shape()) values *= static_cast<double>(points);
    return static_cast<int64_t>(std::min(values, 1e18));
  }

 private:
  const Problem& problem() const { return declared_.as_written(); }
  int64_t time_axes() const { return time_ ? 1 : 0; }

  bool has_free_constants() const { return periodic_ && periodic_->has_free_constants(); }

  bool uses_fourier() const { return has_free_constants() || cases_->uses_fourier(); }

  std::vector<Derivative> stored() const {
    std::vector<Derivative> components;
    components.reserve(stored_.size());
    for (const int64_t c : stored_) components.push_back(declared_.components()[c]);
    return components;
  }

  PeriodicLayout periodic_layout() const {
    PeriodicLayout layout{.time = *time_,
                          .model_points = model_grid_.shape(),
                          .task_points = task_grid_.shape(),
                          .has_field_axis = has_field_axis_,
                          .corrects_fully = corrects_fully_};
    layout.stored = stored();
    return layout;
  }

  std::string describe_method() const {
    const std::string correction = corrects_fully_ ? "; corrected in full" : "";
    if (!time_) return "fourth-order differences, with sparse LU" + correction;
    const std::string method = uses_fourier() ? "integrating-factor RK4 in Fourier space, "
                                              : "fourth-order differences and implicit steps, ";
    return method + time_->stepping() + correction;
  }

  Shape with_fields(Shape shape) const {
    if (has_field_axis_) shape.push_back(std::ssize(stored_));
    return shape;
  }

  /// A case's parameters may move the ends of the domain.
  Timeline time_of(const DiscreteCase& posed) const {
    Timeline time = *time_;
    time.start = posed.problem().axes.front().min;
    time.duration = length_of(posed.problem().axes.front());
    return time;
  }

  SteppedCase stepped(const DiscreteCase& posed, int64_t refinement) const {
    const Shape shape = with_fields(posed.grid().shape());
    return {.map = posed.map(time_of(posed).refined(refinement)),
            .initial = posed.initial(),
            .part = {.components = at::tensor(stored_, at::kLong), .shape = shape},
            .weights = posed.grid().weights(std::ssize(stored_)).contiguous().view(shape),
            .lift = [from = model_grid_,
                     to = task_grid_](const Tensor& w) { return transfer(w, from, to, 1); },
            .corrects_fully = corrects_fully_ || is_affine(posed.problem())};
  }

  DiscreteCase on_grid(const CaseInputs& inputs, const BoxGrid& grid) const {
    CaseInputs lifted;
    for (const auto& [name, values] : cases_->by_component(inputs)) {
      lifted[name] = values.dim() == 0 ? values : transfer(values, model_grid_, grid);
    }
    CaseProblem posed = declared_.for_case(lifted);
    for (const auto& [name, orders] : posed.columns) {
      require_smooth(name, inputs.at(name), model_grid_, std::span(orders).subspan(time_axes()));
    }
    return {declared_, std::move(posed), lifted, grid.shape(), wanted_};
  }

  DeclaredProblem declared_;
  BoxGrid model_grid_;
  BoxGrid task_grid_;
  bool has_field_axis_;
  Discretisation wanted_;
  bool corrects_fully_;
  Shape stored_;  // The components that a prediction holds.
  std::optional<Timeline> time_;
  std::optional<PeriodicPhysics> periodic_;  // Of any problem in time.
  std::optional<CaseForms> cases_;
};

}  // namespace

std::unique_ptr<PhysicsFamily> make_equation(const Settings& attributes,
                                             at::IntArrayRef prediction) {
  DeclaredProblem declared(attributes);
  require_domain_to_agree(attributes, declared.as_written());
  if (is_on_points(attributes, declared)) {
    return make_point_family(attributes, std::move(declared), prediction);
  }
  return std::make_unique<EquationFamily>(attributes, std::move(declared), prediction);
}

std::vector<ArrayAxis> equation_axes(const Settings& attributes) {
  const DeclaredProblem declared(attributes);
  const Problem& problem = declared.as_written();
  std::vector<ArrayAxis> axes;
  if (problem.has_time()) axes.push_back({"time"});
  if (is_on_points(attributes, declared)) {
    axes.push_back({"point", 16});
  } else {
    for (const std::string_view name : array_letters(problem)) {
      axes.push_back({name, differences::least_points});
    }
  }
  if (problem.fields.size() > 1) axes.push_back({"field"});
  return axes;
}

}  // namespace residua
