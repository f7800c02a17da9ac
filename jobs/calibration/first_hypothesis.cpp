// What there is to fit follows from what a family declares: the attributes that it reads, its
// inputs, and the signs of those that it accepts.

#include <algorithm>
#include <format>

#include "jobs/calibration/conventions.hpp"
#include "jobs/calibration/hypothesis.hpp"
#include "jobs/import/problem_text.hpp"
#include "jobs/ranking/case_array.hpp"
#include "solvers/tangent/equation/declared_problem.hpp"
#include "solvers/tangent/family.hpp"

namespace residua::fitting {
namespace {

using Role = Number::Role;

/// A missing duration or rate starts so small that nothing happens, which no solver finds hard.
constexpr double negligible_rate = 1e-6;

/// The values that an input may have.
struct Signs {
  bool positive = true;
  bool zero = true;
  bool negative = true;
};

class UnknownsOfFamily {
 public:
  explicit UnknownsOfFamily(const SolvedExamples& examples)
      : examples_(examples), given_(examples.settings), constants_(given_.table("inputs")) {
    make_family();
    if (kind_.axes_from) declared_.emplace(given_);
    found_.base.physics = kind_.name;
    if (declared_) found_.base.problem = problem_digest(given_.text("problem", ""));

    for (const InputLayout& layout : layouts_) add_input(layout);
    constants_.refuse_unread();
    declared_ ? add_declared_duration() : add_attributes();
    add({.role = Role::solution_scale, .may_flip = true});
    if (examples_.inputs.contains("initial")) {
      add({.role = Role::input_scale, .key = "initial", .follows = "solution.scale"});
    }
    add({.role = Role::solution_offset, .start = 0, .is_multiplicative = false});
    keep_other_attributes();
    std::ranges::stable_sort(found_.numbers, {}, [&](const Number& number) {
      return std::pair(number.source, place_among_missing(number));
    });
  }

  const Hypothesis& hypothesis() const { return found_; }

 private:
  bool has_time() const { return kind_.axes.front().name == "time"; }
  void add(Number number) { found_.numbers.push_back(std::move(number)); }

  /// The duration comes first, since no rate shows without it, and a constant in place of a field
  /// last, since it usually just sets the unit.
  int place_among_missing(const Number& number) const {
    if (number.source != Source::missing) return 0;
    if (number.role == Role::attribute) return -1;
    const InputLayout& layout = *std::ranges::find(layouts_, number.key, &InputLayout::name);
    return number.role == Role::constant && !layout.shape.empty() ? 1 : 0;
  }

  void make_family() {
    Value attributes = examples_.settings;
    attributes.erase("inputs");
    attributes = with_required_attributes(attributes, examples_.solutions.dim() - 2);
    const Settings read(attributes);
    kind_ = physics_kind(read);
    const AxisNames axes = names_of(kind_.axes);
    const int64_t extra = examples_.solutions.dim() - 1 - std::ssize(axes);
    if (extra != 0 && (extra != 1 || !kind_.may_add_fields())) {
      throw InputError({.place = "the solutions",
                        .cause = std::format("shape is {}, but each case of {} needs the axes {}",
                                             describe(examples_.solutions.sizes()), kind_.name,
                                             describe_axes(axes)),
                        .remedy = "give these axes, with one frame for final frames"});
    }
    const int64_t space = count_space_axes(axes);
    std::vector<int64_t> prediction = input_frame(examples_, has_time(), space);
    found_.base.points.assign(prediction.begin(), prediction.begin() + space);
    if (has_time()) prediction.insert(prediction.begin(), examples_.solutions.size(1));
    family_ = kind_.make(read, prediction);
    read.refuse_unread();
    attributes_ = read.resolved();
    layouts_ = family_->inputs();
    require_known_inputs();
    if (kind_.axes_from || !has_time()) return;
    // Signs are tried where stability is no concern.
    attributes.erase("substeps");
    attributes["duration"] = negligible_rate;
    family_ = kind_.make(Settings(attributes), prediction);
  }

  void require_known_inputs() const {
    for (const auto& [name, stored] : examples_.inputs) {
      const auto layout = std::ranges::find(layouts_, name, &InputLayout::name);
      if (layout == layouts_.end()) {
        throw InputError({.place = "input " + name,
                          .cause = std::format("is not an input of {}", kind_.name),
                          .remedy = suggest(name, names_of(layouts_))});
      }
      const at::IntArrayRef shape = stored.sizes().slice(1);
      if (shape == layout->shape || (!shape.empty() && shape == layout->field_shape)) continue;
      throw InputError({.place = "input " + name,
                        .cause = std::format("one case has shape {}, where {} is needed",
                                             describe(shape), describe(layout->shape)),
                        .remedy = "give all fields on one grid"});
    }
    const auto initial = std::ranges::find(layouts_, "initial", &InputLayout::name);
    if (initial == layouts_.end() || initial->optional) return;
    if (examples_.inputs.contains("initial") || constants_.has("initial")) return;
    throw InputError({.place = "input initial",
                      .cause = "is missing, and cannot be fitted",
                      .remedy = "give each example's initial state"});
  }

  bool accepts(const InputLayout& layout, double value) const {
    CaseInputs inputs;
    for (const InputLayout& each : layouts_) {
      if (!each.optional) inputs[each.name] = at::ones(each.shape, at::kDouble);
    }
    if (examples_.inputs.contains("initial")) inputs["initial"] = examples_.inputs.at("initial")[0];
    inputs[layout.name] = at::full(layout.shape, value, at::kDouble);
    try {
      family_->pose(inputs);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  /// A problem file does not say, so a coefficient keeps the sign that it is written with.
  Signs signs_of(const InputLayout& layout) const {
    if (declared_) return {.negative = written(layout.name).value_or(0) <= 0};
    return {accepts(layout, 1), accepts(layout, 0), accepts(layout, -1)};
  }

  std::optional<double> written(const std::string& name) const {
    const Parameters& parameters = declared_->as_written().parameters;
    return parameters.contains(name) ? std::optional(parameters.at(name)) : std::nullopt;
  }

  static Number with_signs(Number number, Signs signs) {
    number.is_multiplicative = !signs.negative;
    number.may_be_zero = signs.zero;
    number.may_flip = signs.negative && number.source == Source::missing;
    if (!signs.negative) number.min = 0;
    return number;
  }

  double start_of_missing() const { return has_time() ? negligible_rate : 1; }

  void add_input(const InputLayout& layout) {
    const std::string& name = layout.name;
    const bool is_stored = examples_.inputs.contains(name);
    const double constant = constants_.number(name, 0);
    if (is_stored && !constants_.has(name)) found_.base.inputs[name] = {};
    if (name == "initial") {
      if (constants_.has(name)) found_.base.settings.set("inputs.initial", constant);
      return;
    }
    const Signs signs = signs_of(layout);
    if (!signs.positive && layout.optional && !is_stored && !constants_.has(name)) return;
    Number number{.role = Role::constant, .key = name};
    if (constants_.has(name)) {
      number.source = Source::given;
      number.start = constant;
    } else if (is_stored) {
      return add_stored(name, signs);
    } else if (declared_) {
      return add_parameter(name);
    } else {
      number.source = layout.optional ? Source::assumed : Source::missing;
      number.start = layout.optional ? 0 : start_of_missing();
      number.is_optional = layout.optional;
    }
    number.value = number.start;
    add(with_signs(number, {.zero = signs.zero, .negative = signs.negative || constant < 0}));
  }

  void add_stored(const std::string& name, Signs signs) {
    const auto labels = mask_labels(examples_.inputs.at(name));
    if (!labels) return add({.role = Role::input_scale, .key = name, .may_flip = signs.negative});
    found_.base.inputs[name].mask = {.labels = *labels};
    // Labels that would be odd values of a positive coefficient say nothing of its values.
    const bool are_values = signs.negative || (*labels)[0] > 0;
    const double start = declared_ ? written(name).value_or(1) : start_of_missing();
    for (const int i : {0, 1}) {
      add(with_signs({.role = i == 0 ? Role::first_mask_value : Role::second_mask_value,
                      .key = name,
                      .source = are_values ? Source::assumed : Source::missing,
                      .start = are_values ? (*labels)[i] : start,
                      .smallest = declared_ ? 1e-3 * start : negligible_rate},
                     signs));
    }
  }

  void add_parameter(const std::string& name) {
    const std::optional<double> value = written(name);
    if (!value) return;
    Number number{.role = Role::constant,
                  .key = name,
                  .source = Source::given,
                  .start = *value,
                  .is_multiplicative = *value != 0,
                  .is_optional = true};
    const std::vector<LearnedParameter>& learned = declared_->as_written().learned;
    if (const auto found = std::ranges::find(learned, name, &LearnedParameter::name);
        found != learned.end()) {
      number.source = Source::missing;
      number.is_optional = false;
      number.min = found->min.value_or(-HUGE_VAL);
      number.max = found->max.value_or(HUGE_VAL);
      number.is_multiplicative = number.min >= 0 || number.max <= 0;
      number.smallest = *value == 0 ? negligible_rate : 1e-3 * std::abs(*value);
    }
    add(number);
  }

  void add_declared_duration() {
    const std::optional<double> duration = duration_of(given_.text("problem", ""));
    if (!duration) return;
    add({.key = "duration", .source = Source::given, .start = *duration, .is_optional = true});
  }

  void add_attributes() {
    for (const NumberAttribute& each : number_attributes) {
      const Value* value = attributes_.find(each.name);
      if (!value) continue;
      const bool is_given = given_.has(each.name);
      const bool is_missing = !is_given && each.name == "duration";
      const Source stated = is_given ? Source::given : Source::assumed;
      add({.key = each.name,
           .source = is_missing ? Source::missing : stated,
           .start = is_missing ? negligible_rate : value->number(),
           .min = 0,
           .follows = is_given ? "" : each.follows,
           .only_with = each.only_with});
    }
    for (const ConventionAttribute& each : convention_attributes) {
      const Value* value = attributes_.find(each.name);
      if (!value) continue;
      found_.conventions.push_back(
          {.name = each.name,
           .options = each.options,
           .start = describe(*value),
           .source = given_.has(each.name) ? Source::given : Source::assumed});
    }
  }

  void keep_other_attributes() {
    for (const auto& [key, value] : attributes_.as<Value::Table>()) {
      if (!given_.has(key) || key == "physics" || key == "problem") continue;
      if (std::ranges::count(found_.numbers, key, &Number::name) > 0) continue;
      found_.base.settings[key] = value;
    }
  }

  const SolvedExamples& examples_;
  Settings given_;
  Settings constants_;
  PhysicsKind kind_{};
  Value attributes_;  // As the family read them.
  std::unique_ptr<PhysicsFamily> family_;
  std::vector<InputLayout> layouts_;
  std::optional<DeclaredProblem> declared_;
  Hypothesis found_;
};

void fix_as_asked(Hypothesis& hypothesis, const std::string& asked) {
  std::vector<std::string> names;
  bool is_known = false;
  const auto refuse = [&](std::string cause, std::string remedy) {
    return InputError(
        {.place = "--fix " + asked, .cause = std::move(cause), .remedy = std::move(remedy)});
  };
  for (Number& number : hypothesis.numbers) {
    const std::string& name = names.emplace_back(number.name());
    if (name != asked && !name.starts_with(asked + ".") && !name.starts_with(asked + "[")) continue;
    if (number.source == Source::missing) {
      throw refuse(name + " has no value to keep",
                   number.role == Role::attribute || number.role == Role::constant
                       ? std::format("give one, with --set {}=NUMBER", name)
                       : "store the values themselves in place of the mask");
    }
    is_known = number.is_fixed = true;
  }
  for (Convention& convention : hypothesis.conventions) {
    if (names.emplace_back(convention.name) == asked) is_known = convention.is_fixed = true;
  }
  if (!is_known) throw refuse("is nothing that would be fitted", suggest(asked, names));
}

}  // namespace

std::vector<int64_t> input_frame(const SolvedExamples& examples, bool has_time,
                                 int64_t space_axes) {
  std::vector<int64_t> frame = examples.solutions.sizes().slice(has_time ? 2 : 1).vec();
  for (const auto& [name, stored] : examples.inputs) {
    if (stored.dim() <= space_axes) continue;
    std::ranges::copy(stored.sizes().slice(1, space_axes), frame.begin());
  }
  return frame;
}

Hypothesis first_hypothesis(const SolvedExamples& examples) {
  Hypothesis hypothesis = UnknownsOfFamily(examples).hypothesis();
  for (const std::string& name : examples.fixed) fix_as_asked(hypothesis, name);
  return hypothesis;
}

}  // namespace residua::fitting
