#include "solvers/tangent/equation/declared_problem.hpp"

#include <algorithm>
#include <format>

#include "equation/axes.hpp"
#include "equation/conditions.hpp"
#include "equation/domain.hpp"
#include "equation/printer.hpp"
#include "equation/steps.hpp"
#include "io/toml.hpp"
#include "solvers/discretization/differences/unknowns.hpp"
#include "solvers/tangent/equation/discrete_case.hpp"
#include "solvers/tangent/presets/inputs.hpp"

namespace residua {
namespace {

std::vector<std::string> keys_under(const Value& posed, const char* table) {
  return Settings(posed).table(table).keys();
}

Value posed_in(const Settings& attributes) {
  const std::string text = attributes.text("problem", "");
  if (text.find('=') == std::string::npos) {
    throw attributes.error("problem", "is not the text of a problem file",
                           "store the file's contents, as `open(\"problem.toml\").read()` gives");
  }
  const std::string file = attributes.error("problem", "", "").fault().file;
  return parse_posed_part(text, file + (file.empty() ? "" : ", ") + "attribute `problem`");
}

/// Replaces the fields from the index `first` on, in the fluxes too.
Expression replaced(const Expression& expression, int first,
                    const std::function<Expression(const Derivative&)>& meaning) {
  std::map<Derivative, Expression> meanings;
  for (const Derivative& derivative : expression.derivatives()) {
    if (derivative.field >= first) meanings[derivative] = meaning(derivative);
  }
  FluxForm form = expression.flux_form();
  for (Divergence& term : form.divergences) {
    term.factor = replaced(term.factor, first, meaning);
    term.flux = replaced(term.flux, first, meaning);
  }
  if (expression.has_divergences()) form.rest = replaced(form.rest, first, meaning);
  return expression.substituted(meanings).written_as(form);
}

/// One problem serves all cases, whose steps must then be the same.
void require_fixed_steps(const Value& posed, const CaseInputs& inputs) {
  const std::string text = describe(posed);
  const auto is_named = [&](const char* word) { return text.find(word) != std::string::npos; };
  if (!is_named("floor") && !is_named("mod") && !is_named("atan2")) return;
  const auto moving = parameters_of_steps(read_problem_as_written(Settings(posed)));
  for (const auto& [name, values] : inputs) {
    if (std::ranges::count(moving, DeclaredProblem::parameter_for(name)) == 0) continue;
    throw cannot_rank(
        "the input `" + name + "` moves the steps of floor, mod or atan2",
        "write those steps in the coordinates with `where`, or store the coefficient as an input");
  }
}

}  // namespace

Problem without_coefficient_fields(Problem problem, int64_t count,
                                   const std::function<Expression(const Derivative&)>& meaning) {
  const auto unknown = static_cast<int>(std::ssize(problem.fields) - count);
  for (Family& family : problem.families) {
    family.residual = replaced(family.residual, unknown, meaning);
  }
  problem.fields.resize(unknown);
  problem.scores.resize(unknown);
  problem.transforms.clear();
  return problem;
}

CaseProblem with_columns(const Problem& problem, int64_t count) {
  std::vector<CoefficientColumn> columns;
  Problem posed = without_coefficient_fields(problem, count, [&](const Derivative& derivative) {
    if (problem.has_time() && derivative.orders[0] > 0) return Expression();
    const CoefficientColumn column{problem.fields[derivative.field], derivative.orders};
    const auto index = std::ranges::find(columns, column) - columns.begin();
    if (index == std::ssize(columns)) columns.push_back(column);
    return Expression::coordinate(static_cast<int>(problem.axes.size() + index));
  });
  return {std::move(posed), std::move(columns)};
}

Value posed_part(const Value& settings) {
  Value part = Value(Value::Table{}).written_at(settings.origin());
  for (const char* key : {"fields", "domain", "parameters", "define", "equations", "initial",
                          "boundary", "transform", "tables", "shapes"}) {
    if (const Value* value = settings.find(key)) part[key] = *value;
  }
  return part;
}

Value parse_posed_part(const std::string& text, const std::string& source) {
  Value settings = parse_toml(text, source);
  if (const Value* desk = settings.find("scale.desk"); desk && desk->is<Value::Table>()) {
    settings.merge(Value(*desk));
  }
  return posed_part(settings);
}

InputError cannot_rank(const std::string& why, const std::string& remedy) {
  return InputError(
      {.place = "the problem", .cause = "cannot be ranked: " + why, .remedy = remedy});
}

DeclaredProblem::DeclaredProblem(const Settings& attributes)
    : DeclaredProblem(posed_in(attributes)) {}

DeclaredProblem::DeclaredProblem(Value posed)
    : posed_(std::move(posed)), written_(with_stated_conditions(read_problem(Settings(posed_)))) {
  for (const char* table : {"parameters", "define"}) {
    for (std::string& name : keys_under(posed_, table)) coefficients_.push_back(std::move(name));
  }
  require_rankable();
  find_components();
}

void DeclaredProblem::require_rankable() const {
  const Settings root(posed_);
  if (!is_plain_box(written_) && !geometry_of(written_)) {
    throw root.error("boundary",
                     "a condition with a `where` can be ranked only in two or three axes of space",
                     "leave out `where`, and put where(a < b, p, q) in the residual");
  }
  if (const auto ranges = parameter_axes(written_); !ranges.empty()) {
    const std::string& name = ranges.front().name;
    throw root.table("parameters")
        .error(name, "the problem cannot be ranked while this has a range",
               std::format("give it a value, as with --set parameters.{0}=1; values by case go "
                           "under /inputs/{0}",
                           name));
  }
  if (std::ssize(written_.axes) - (written_.has_time() ? 1 : 0) >= max_grid_axes) {
    throw root.error("domain", "the problem cannot be ranked: it has more than three axes in space",
                     "compare its runs by their estimated errors");
  }
  if (written_.has_time() && !differences::marches(written_)) {
    throw root.error("domain",
                     "the problem cannot be ranked: its time is periodic, or has a condition in "
                     "[[boundary]], and so is not stepped from [initial]",
                     "rename t to an axis of space, which makes the problem a steady one");
  }
  const int64_t equations = std::ranges::count(written_.families, Role::equation, &Family::role);
  if (equations != std::ssize(written_.fields)) {
    throw root.error("equations",
                     std::format("the problem cannot be ranked: it has {} equations for {} fields",
                                 equations, written_.fields.size()),
                     "give each field one equation; declare an unknown coefficient under "
                     "[parameters], and store its values under /inputs");
  }
}

void DeclaredProblem::find_components() {
  time_orders_ =
      written_.has_time() ? equation_orders(written_, 0) : std::vector<int>(written_.fields.size());
  for (int field = 0; field < std::ssize(time_orders_); ++field) {
    for (int order = 0; order < std::max(time_orders_[field], 1); ++order) {
      components_.push_back(differences::pure_derivative(field, 0, order));
    }
  }
}

bool DeclaredProblem::is_learned(const std::string& name) const {
  return std::ranges::count(written_.learned, name, &LearnedParameter::name) > 0;
}

std::vector<std::string> DeclaredProblem::names_of(
    const std::vector<Derivative>& components) const {
  std::vector<std::string> names;
  names.reserve(components.size());
  for (const Derivative& component : components) names.push_back(written(component, written_));
  return names;
}

std::vector<std::string> DeclaredProblem::equation_lines() const {
  std::vector<std::string> lines;
  for (const Family& family : written_.families) {
    if (family.role != Role::equation) continue;
    lines.push_back(std::format("{}: {} = 0", family.name, written(family.residual, written_)));
  }
  return lines;
}

std::vector<int64_t> DeclaredProblem::stored_components(const Settings& attributes,
                                                        at::IntArrayRef prediction,
                                                        bool has_field_axis) const {
  const bool holds_all = has_field_axis && prediction.back() == std::ssize(components_);
  std::vector<int64_t> indices;
  std::vector<Derivative> stored;
  for (int64_t c = 0; c < std::ssize(components_); ++c) {
    if (!holds_all && total_order(components_[c].orders) > 0) continue;
    indices.push_back(c);
    stored.push_back(components_[c]);
  }
  if (has_field_axis) {
    require_fields(attributes, prediction, names_of(stored),
                   stored == components_ ? "" : ", or (" + join(names_of(components_)) + ")");
  }
  return indices;
}

std::vector<InputLayout> DeclaredProblem::input_layouts(const std::vector<Derivative>& stored,
                                                        const std::vector<int64_t>& space,
                                                        const std::vector<int64_t>& frame) const {
  std::vector<InputLayout> layouts;
  if (written_.has_time()) layouts.push_back({.name = "initial", .shape = frame, .optional = true});
  for (const Derivative& component : components_) {
    if (std::ranges::count(stored, component) > 0) continue;
    layouts.push_back(
        {.name = initial_name(written_, component), .shape = space, .optional = true});
  }
  for (const std::string& name : coefficients_) {
    layouts.push_back({.name = name, .optional = true, .field_shape = space});
  }
  return layouts;
}

Timeline DeclaredProblem::timeline(const Settings& attributes, int64_t frames) const {
  const Axis& axis = written_.axes.front();
  const Timeline time{
      .start = axis.min,
      .duration = axis.max - axis.min,
      .frames = frames,
      .substeps = read_substeps(attributes),
      .tolerance = attributes.number("step_tolerance", 1e-5, {.min = 1e-10, .max = 0.1}),
      .judges_all_frames =
          attributes.choice("task", "final", {"final", "trajectory"}) == "trajectory"};
  if (time.judges_all_frames && time.is_final_only()) {
    throw attributes.error("task", "is the trajectory, but the models give only the final frame",
                           "leave this attribute out, or store every frame");
  }
  return time;
}

DeclaredProblem DeclaredProblem::with_parameters(const CaseInputs& inputs) const {
  DeclaredProblem same = *this;
  for (const auto& [name, values] : inputs) {
    if (values.dim() > 0 || !posed_.find("define." + name)) continue;
    same.posed_.erase("define." + name);
    same.posed_.set("parameters." + name, values.item<double>());
  }
  return same;
}

CaseProblem DeclaredProblem::for_case(const CaseInputs& inputs) const {
  const Problem problem = read_for(posed_, inputs);
  const int64_t varying = std::ssize(problem.fields) - std::ssize(written_.fields);
  return with_columns(problem, varying);
}

Problem DeclaredProblem::for_cases_like(const CaseInputs& inputs) const {
  // Each number becomes a definition. A zero then takes its terms out of the equations.
  const auto read = [&](bool drops_zeros) {
    Value posed = posed_;
    CaseInputs fields = inputs;
    for (const std::string& name : coefficients_) {
      const auto given = inputs.find(name);
      const auto own = written_.parameters.find(name);
      const bool is_zero =
          own != written_.parameters.end() && own->second == 0 && !is_learned(name);
      if (given == inputs.end() ? !is_zero : given->second.dim() > 0) continue;
      const double number = given == inputs.end() ? 0 : given->second.item<double>();
      fields.erase(name);
      if (posed.find("parameters." + name)) posed.erase("parameters." + name);
      posed.set("parameters." + parameter_for(name), number);
      posed.set("define." + name, number == 0 && drops_zeros ? "0" : parameter_for(name));
    }
    Problem problem = read_for(posed, fields);
    require_fixed_steps(posed, inputs);
    return problem;
  };
  try {
    return read(true);
  } catch (const InputError&) {
    return read(false);  // A branch that is not taken may divide by one.
  }
}

bool DeclaredProblem::may_move_domain() const {
  return std::ranges::any_of(written_.axes, [&](const Axis& axis) {
    const std::string bounds = describe(*posed_.find("domain." + axis.name));
    return std::ranges::any_of(coefficients_, [&](const std::string& name) {
      return bounds.find(name) != std::string::npos;
    });
  });
}

Problem DeclaredProblem::read_for(Value posed, const CaseInputs& inputs) const {
  // The text is read again, since diff(a*u_x, x) holds a_x only where a is a field.
  std::vector<std::string> fields = written_.fields;
  std::vector<std::string> varying;
  for (const std::string& name : coefficients_) {
    const auto given = inputs.find(name);
    const Value* parameter =
        posed.find("parameters." + name) ? posed_.find("parameters." + name) : nullptr;
    if (given != inputs.end()) {
      posed.erase((parameter ? "parameters." : "define.") + name);
      if (given->second.dim() > 0) {
        varying.push_back(name);
      } else {
        posed.set((parameter ? "parameters." : "define.") + name, given->second.item<double>());
      }
    } else if (parameter && is_learned(name)) {
      throw cannot_rank(
          "it leaves `" + name + "` to be learned, and the case gives no value",
          std::format("store one in /inputs/{0}, as --set inputs.{0}=NUMBER does", name));
    } else if (parameter && !written_.parameters.contains(name)) {
      // It follows other parameters, of which one may now vary in space.
      posed.erase("parameters." + name);
      posed.set("define." + name, *parameter);
    }
  }
  fields.insert(fields.end(), varying.begin(), varying.end());
  posed["fields"] = Value::array_of(fields);
  return with_stated_conditions(read_problem(Settings(posed)));
}

bool is_affine(const Problem& problem) {
  return std::ranges::all_of(problem.families, [](const Family& family) {
    const Expression& residual = family.residual;
    return std::ranges::all_of(residual.derivatives(), [&](const Derivative& d) {
      return residual.partial(d).derivatives().empty() && !residual.branches_on(d);
    });
  });
}

}  // namespace residua
