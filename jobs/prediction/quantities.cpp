#include "jobs/prediction/quantities.hpp"

#include <algorithm>
#include <format>

#include "equation/axes.hpp"
#include "equation/axes_reader.hpp"
#include "equation/domain.hpp"
#include "equation/interfaces.hpp"
#include "equation/parser.hpp"
#include "equation/printer.hpp"
#include "equation/program.hpp"
#include "equation/trained_form.hpp"

namespace residua {
namespace {

std::string without_spaces_around(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

InputError flag_error(const std::string& flag, std::string cause, std::string remedy) {
  return InputError({.place = flag, .cause = std::move(cause), .remedy = std::move(remedy)});
}

/// The parts of "[NAME=]EXPRESSION[@PLACE]".
struct QuantityText {
  std::string name;
  std::string expression;
  std::optional<std::string> place;
};

QuantityText parts_of_quantity(const std::string& text, const std::string& flag) {
  const std::vector<std::string> around = split_outside_brackets(text, '@');
  const std::vector<std::string> sides = split_outside_brackets(around.front(), '=');
  if (around.size() > 2 || sides.size() > 2 || (sides.size() == 2 && !is_name(sides.front()))) {
    throw flag_error(flag, "`" + text + "` is not NAME=EXPRESSION or NAME=EXPRESSION@SIDE",
                     "start a name with a letter, and use plain letters, digits and _");
  }
  return {.name = sides.size() == 2 ? sides.front() : without_spaces_around(text),
          .expression = sides.back(),
          .place = around.size() == 2 ? std::optional(around.back()) : std::nullopt};
}

/// The region that a place names, unless it names a side that exists.
std::optional<std::string> region_in(const std::string& place, const Problem& problem) {
  if (place.starts_with("inside(") && place.ends_with(')'))
    return place.substr(7, place.size() - 8);
  if (!problem.geometry) return std::nullopt;
  const Geometry& geometry = *problem.geometry;
  const std::vector<std::string>& sides = geometry.boundary_names();
  const auto part = static_cast<int>(std::ranges::find(sides, place) - sides.begin());
  if (part < std::ssize(sides) && geometry.boundary_measure({part}) > 0) return std::nullopt;
  if (std::ranges::count(geometry.region_names(), place) == 0) return std::nullopt;
  return place;
}

}  // namespace

QuantityReader::QuantityReader(const Value& settings, const Problem& problem, Parameters learned)
    : problem_(problem),
      learned_(std::move(learned)),
      scope_(Settings(settings), names_of(domain_axes(problem))) {
  const std::vector<std::string> names = names_of(problem.families);
  for (const Family& family : problem.families) {
    std::string name = family.name;
    std::ranges::replace(name, '-', '_');
    if (std::ranges::count(names, family.name) == 1) scope_.add(name, family.residual);
  }
}

Expression QuantityReader::with_learned(const Expression& expression,
                                        const std::string& flag) const {
  Expression known = expression.substituted({}, {learned_.begin(), learned_.end()});
  if (const LearnedParameter* unknown = learned_in(known, problem_.learned)) {
    throw flag_error(flag, "a reference has no value for the learned `" + unknown->name + "`",
                     "use the run, or write the value in its place");
  }
  return known;
}

Quantity QuantityReader::residual(const Family& family) const {
  return {family.name, with_learned(family.residual, "`" + family.name + "`")};
}

Expression QuantityReader::parse(const std::string& text, const std::string& flag) {
  std::string spelt = text;
  if (std::ranges::count(problem_.families, text, &Family::name) > 0) {
    std::ranges::replace(spelt, '-', '_');
  }
  const Settings table(Value::Table{{flag, spelt}});
  try {
    const Expression parsed =
        with_learned(within_orders(scope_.expression(table, flag), table, flag, scope_), flag);
    through_transforms(parsed, problem_);
    return parsed;
  } catch (const ExpressionError& failure) {
    throw flag_error(flag, failure.what(), failure.remedy);
  } catch (const std::domain_error& failure) {
    throw flag_error(flag, failure.what(), "check its numbers, and the parameters that it uses");
  }
}

std::vector<Side> QuantityReader::sides(const std::string& text, const std::string& flag) const {
  std::vector<Side> found;
  for (const std::string& name : split_outside_brackets(text, ',')) {
    std::vector<Side> named;
    try {
      named = sides_named(name, problem_);
    } catch (const ExpressionError& failure) {
      if (name != "boundary") throw flag_error(flag, failure.what(), failure.remedy);
      named = sides_of(problem_);
    }
    for (const Side& side : named) {
      if (std::ranges::count(found, side) == 0) found.push_back(side);
    }
  }
  if (found.empty()) throw flag_error(flag, "the domain has no sides in space", "name no side");
  return found;
}

Quantity QuantityReader::quantity(const std::string& text, const std::string& flag) {
  const QuantityText parts = parts_of_quantity(text, flag);
  const Expression parsed = parse(parts.expression, flag);
  // With its normals still free, so that an integral can take those of its own sides.
  if (is_name(parts.name)) scope_.add(parts.name, parsed);
  if (!parts.place && !names_normals(parsed)) return {parts.name, parsed};
  return {parts.name,
          with_normals(parsed, sides(parts.place.value_or("boundary"), flag), problem_)};
}

std::vector<Quantity> QuantityReader::columns(const std::vector<std::string>& texts,
                                              const std::string& flag) {
  std::vector<Quantity> all = field_quantities(problem_);
  std::vector<std::string> taken = names_of(problem_.axes);
  taken.insert(taken.end(), {"axis_names", "elements", "points", "scores", "timing"});
  for (const std::string& text : texts) {
    if (std::ranges::count(problem_.fields, text) > 0) continue;
    Quantity next = quantity(text, flag);
    if (!is_name(next.name) && std::ranges::count(problem_.families, text, &Family::name) == 0) {
      throw flag_error(flag, "`" + text + "` has no name", "write NAME=" + text);
    }
    if (std::ranges::count(taken, next.name) +
        std::ranges::count(all, next.name, &Quantity::name)) {
      throw flag_error(flag, "the result already uses the name `" + next.name + "`",
                       "choose another");
    }
    all.push_back(std::move(next));
  }
  return all;
}

Integral QuantityReader::integral(const std::string& text, const std::string& flag) {
  const QuantityText parts = parts_of_quantity(text, flag);
  Integral read{
      .name = parts.name, .expression = parse(parts.expression, flag), .place = "the domain"};
  const auto region = parts.place ? region_in(*parts.place, problem_) : std::nullopt;
  if (parts.place && !region) {
    read.sides = sides(*parts.place, flag);
    read.place = std::format("the side{} {}", read.sides.size() > 1 ? "s" : "", *parts.place);
    if (*parts.place == "boundary") read.place = "the boundary";
    return read;
  }
  if (names_normals(read.expression)) {
    throw flag_error(flag, "`" + parts.expression + "` needs a normal, which only a side has",
                     "end it in @SIDE, or in @boundary for all sides");
  }
  if (!region) return read;
  read.expression = where_less(0.5, parse("inside(" + *region + ")", flag), read.expression, 0);
  read.place = "the region " + *region;
  return read;
}

std::vector<Integral> QuantityReader::integrals(const std::vector<std::string>& texts,
                                                const std::string& flag) {
  std::vector<Integral> all;
  for (const std::string& text : texts) {
    Integral next = integral(text, flag);
    if (std::ranges::count(all, next.name, &Integral::name) > 0) {
      throw flag_error(flag, "two integrals are named `" + next.name + "`", "rename one of them");
    }
    all.push_back(std::move(next));
  }
  return all;
}

std::vector<double> QuantityReader::numbers(const std::string& text, const std::string& flag) {
  std::vector<double> values;
  for (const std::string& part : split_outside_brackets(text, ',')) {
    const Expression number = parse(part, flag);
    if (!number.is_constant() || names_normals(number)) {
      throw flag_error(flag, "`" + part + "` is not a constant", "write a number, such as 0.5");
    }
    values.push_back(constant_value(number, problem_.parameters));
  }
  return values;
}

Slices QuantityReader::slices(const std::vector<std::string>& texts, const std::vector<Axis>& axes,
                              const std::string& flag) {
  Slices held;
  for (const std::string& text : texts) {
    const std::vector<std::string> parts = split_outside_brackets(text, '=');
    if (parts.size() != 2) {
      throw flag_error(flag, "`" + text + "` is not AXIS=VALUE",
                       "give the flag once for each axis, with commas between its values");
    }
    const auto axis = std::ranges::find(axes, parts[0], &Axis::name);
    if (axis == axes.end()) {
      throw flag_error(flag, "`" + parts[0] + "` is no axis, and no parameter with a range",
                       suggest(parts[0], names_of(axes)));
    }
    std::vector<double>& values = held[axis->name];
    for (const double value : numbers(parts[1], flag)) {
      const double rounding = 1e-6 * (axis->max - axis->min);
      if (!axis->periodic && (value < axis->min - rounding || value > axis->max + rounding)) {
        throw flag_error(flag,
                         std::format("{} = {:g} lies outside what was solved", axis->name, value),
                         std::format("choose a value from {:g} to {:g}", axis->min, axis->max));
      }
      values.push_back(value);
    }
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
  }
  return held;
}

std::vector<Quantity> field_quantities(const Problem& problem) {
  std::vector<Quantity> fields;
  fields.reserve(problem.fields.size());
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    fields.push_back({problem.fields[field], Expression::of(Derivative{.field = field})});
  }
  return fields;
}

std::vector<Expression> expressions_of(const std::vector<Quantity>& quantities) {
  std::vector<Expression> expressions;
  expressions.reserve(quantities.size());
  for (const Quantity& quantity : quantities) expressions.push_back(quantity.expression);
  return expressions;
}

std::vector<std::string> split_outside_brackets(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += (c == '(') - (c == ')');
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  std::ranges::transform(parts, parts.begin(), without_spaces_around);
  return parts;
}

}  // namespace residua
