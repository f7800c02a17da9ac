#include "equation/printer.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <tuple>

#include "equation/call.hpp"
#include "equation/interfaces.hpp"
#include "geometry/geometry.hpp"

namespace residua {
namespace {

/// How tightly a text holds together.
enum class Binding { sum, product, power, atom };

struct Text {
  std::string text;
  Binding binding = Binding::atom;

  /// In brackets, unless it holds together at least so tightly.
  std::string as(Binding least) const { return binding < least ? "(" + text + ")" : text; }
};

Text number_text(double number, int digits) {
  if (number < 0) return {"-" + number_text(-number, digits).text, Binding::sum};
  const double turns = std::round(number / std::numbers::pi);
  if (turns == 0 || turns > 1000 || std::abs(turns * std::numbers::pi - number) > 1e-14 * number) {
    return {std::format("{:.{}g}", number, digits)};
  }
  return turns == 1 ? Text{"pi"} : Text{std::format("{:g}*pi", turns), Binding::product};
}

/// What a tree names, by which terms and factors are put in their customary order.
struct Contents {
  int time_order = 0;
  int order = -1;  ///< Of its highest derivative; -1 if it names no field.
  bool varies = false;
};

class Printer {
 public:
  Printer(const Problem& problem, int digits) : problem_(problem), digits_(digits) {}

  Text print(const Symbolic& tree) const {
    if (sym::is_a_Number(*tree) || sym::is_a<sym::Constant>(*tree)) {
      return number_text(sym::eval_double(*tree), digits_);
    }
    if (sym::is_a<sym::Symbol>(*tree)) return {name(meaning_of(*tree))};
    if (sym::is_a<sym::Add>(*tree)) return sum(tree->get_args());
    if (sym::is_a<sym::Mul>(*tree)) return product(tree->get_args());
    if (sym::is_a<sym::Pow>(*tree)) return product({tree});
    if (sym::is_a<sym::Piecewise>(*tree)) {
      const sym::PiecewiseVec& pieces = sym::down_cast<const sym::Piecewise&>(*tree).get_vec();
      const sym::vec_basic compared = pieces[0].second->get_args();
      return {std::format("where({} < {}, {}, {})", print(compared[0]).text,
                          print(compared[1]).text, print(pieces[0].first).text,
                          print(pieces[1].first).text)};
    }
    if (const Call* call = as_call(*tree)) return called(call->callee(), call->get_vec());
    const auto& function = dynamic_cast<const sym::OneArgFunction&>(*tree);
    const std::string call = function.create(sym::symbol("x"))->__str__();
    return {std::format("{}({})", call.substr(0, call.find('(')), print(function.get_arg()).text)};
  }

 private:
  std::string name(const Meaning& meaning) const {
    if (const auto* parameter = std::get_if<std::string>(&meaning)) return *parameter;
    if (const int* axis = std::get_if<int>(&meaning)) return problem_.axes.at(*axis).name;
    return written(std::get<Derivative>(meaning), problem_);
  }

  Text called(const Callee& callee, const sym::vec_basic& arguments) const {
    if (callee.kind == Callee::Kind::quotient) {
      return {"floor(" + print(sym::div(arguments[0], arguments[1])).text + ")"};
    }
    std::vector<std::string> texts(arguments.size());
    std::ranges::transform(arguments, texts.begin(), [&](const auto& x) { return print(x).text; });
    const std::string listed = "(" + join(texts) + ")";
    if (!callee.function) return {(callee.kind == Callee::Kind::mod ? "mod" : "atan2") + listed};
    std::vector<std::string> axes;
    std::string suffix;
    for (const int axis : callee.function->axes()) {
      axes.push_back(problem_.axes.at(axis).name);
      suffix.append(callee.orders.at(axis), axes.back().front());
    }
    return {callee.function->name() + (suffix.empty() ? "" : "_" + suffix) +
            (texts == axes ? "" : listed)};
  }

  Contents contents_of(const Symbolic& tree) const {
    const Expression expression({tree}, 1);
    Contents found{.varies = !expression.is_constant()};
    for (const Derivative& derivative : expression.derivatives()) {
      found.order = std::max(found.order, total_order(derivative.orders));
      if (problem_.has_time()) found.time_order = std::max(found.time_order, derivative.orders[0]);
    }
    return found;
  }

  /// Time derivatives, then the other terms in the fields by rising order, then the rest.
  Text sum(const sym::vec_basic& parts) const {
    std::vector<std::tuple<int, bool, int, bool, std::string>> terms;
    for (const Symbolic& part : parts) {
      const Contents contents = contents_of(part);
      std::string text = print(part).text;
      terms.emplace_back(-contents.time_order, contents.order < 0, contents.order,
                         text.starts_with('-'), std::move(text));
    }
    std::ranges::sort(terms);
    std::string total;
    for (const auto& [time_order, is_source, order, is_negative, text] : terms) {
      total += total.empty() ? text : (is_negative ? " - " + text.substr(1) : " + " + text);
    }
    return {total, Binding::sum};
  }

  /// The number, then constants, coordinates, and fields by rising order, and last the divisors.
  Text product(const sym::vec_basic& parts) const {
    double coefficient = 1;
    std::vector<std::tuple<bool, int, bool, std::string>> factors;
    Binding binding = Binding::product;
    for (const Symbolic& part : parts) {
      if (sym::is_a_Number(*part)) {
        coefficient = sym::eval_double(*part);
        continue;
      }
      const bool is_power = sym::is_a<sym::Pow>(*part);
      const Symbolic base = is_power ? part->get_args()[0] : part;
      const Symbolic exponent = is_power ? part->get_args()[1] : Symbolic(sym::one);
      const bool divides = sym::is_a_Number(*exponent) && sym::eval_double(*exponent) < 0;
      const Text factor = raised(base, divides ? sym::neg(exponent) : exponent);
      if (parts.size() == 1 && !divides) binding = factor.binding;
      const Contents contents = contents_of(part);
      factors.emplace_back(divides, contents.order, contents.varies, factor.as(Binding::power));
    }
    std::ranges::sort(factors);
    const bool shows_number = std::abs(coefficient) != 1 || std::get<0>(factors.front());
    std::string total = shows_number ? number_text(std::abs(coefficient), digits_).text : "";
    for (const auto& [divides, order, varies, text] : factors) {
      if (!total.empty()) total += divides ? '/' : '*';
      total += text;
    }
    return coefficient < 0 ? Text{"-" + total, Binding::sum} : Text{total, binding};
  }

  Text raised(const Symbolic& base, const Symbolic& exponent) const {
    if (sym::eq(*base, *sym::E)) return {"exp(" + print(exponent).text + ")"};
    const double p = sym::is_a_Number(*exponent) ? sym::eval_double(*exponent) : NAN;
    if (p == 1) return print(base);
    if (p == 0.5) return {"sqrt(" + print(base).text + ")"};
    return {print(base).as(Binding::atom) + "^" + print(exponent).as(Binding::atom),
            Binding::power};
  }

  const Problem& problem_;
  int digits_;
};

}  // namespace

std::string written(const Expression& expression, const Problem& problem) {
  return Printer(problem, 6).print(expression.tree().root).text;
}

std::string written_with_fluxes(const Expression& expression, const Problem& problem) {
  const FluxForm form = expression.flux_form();
  Expression sum = form.rest;
  bool has_branching_flux = false;
  for (const Divergence& term : form.divergences) {
    if (level_sets(term.flux).empty() && branch_conditions(term.flux).empty()) {
      sum = sum + term.factor * term.flux.along(term.axis);
      continue;
    }
    has_branching_flux = true;
    sum = sum + term.factor * Expression::parameter(std::format(
                                  "diff({}, {})", written_with_fluxes(term.flux, problem),
                                  problem.axes[term.axis].name));
  }
  return written(has_branching_flux ? sum : expression, problem);
}

std::string written_in_full(const Expression& expression, const Problem& problem) {
  return Printer(problem, 17).print(expression.tree().root).text;
}

std::string written(const Derivative& derivative, const Problem& problem) {
  std::string suffix;
  for (std::size_t axis = 0; axis < problem.axes.size(); ++axis) {
    suffix.append(derivative.orders.at(axis), problem.axes[axis].name.front());
  }
  return problem.fields.at(derivative.field) + (suffix.empty() ? "" : "_" + suffix);
}

std::string written(const Side& side, const Problem& problem) {
  if (side.part) return problem.geometry->boundary_names().at(*side.part);
  return problem.axes.at(side.axis).name + (side.at_max ? "_max" : "_min");
}

std::string written_point(const Tensor& point, const Problem& problem) {
  std::vector<std::string> parts(problem.axes.size());
  for (int a = 0; a < std::ssize(parts); ++a) {
    parts[a] = std::format("{} = {:g}", problem.axes[a].name, point[a].item<double>());
  }
  return join(parts);
}

std::string written(const Parameters& parameters) {
  std::vector<std::string> parts;
  parts.reserve(parameters.size());
  for (const auto& [name, value] : parameters)
    parts.push_back(std::format("{} = {:g}", name, value));
  return join(parts);
}

}  // namespace residua
