#include "equation/scope.hpp"

#include <algorithm>
#include <format>

#include "equation/axes_reader.hpp"
#include "equation/domain.hpp"
#include "equation/domain_reader.hpp"
#include "equation/interfaces.hpp"
#include "equation/parser.hpp"
#include "equation/program.hpp"
#include "equation/tables/table_reader.hpp"

namespace residua {
namespace {

constexpr std::size_t max_chain = 32;
constexpr std::size_t max_suffix = 8;
constexpr std::size_t max_quoted = 100;

std::optional<int> index_of(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<int>(found - names.begin());
}

/// "column 7 of "u_t + v": ", for the start of a message.
std::string place_in(const std::string& text, int column) {
  if (column == 0) return "";
  const bool quotable = text.size() <= max_quoted && text.find('\n') == std::string::npos;
  return std::format("column {} of {}: ", column, quotable ? '"' + text + '"' : "the expression");
}

}  // namespace

Scope::Scope(const Settings& root, std::vector<std::string> axes)
    : root_(root),
      axes_(std::move(axes)),
      fields_(root.texts("fields", {})),
      parameter_table_(root.table("parameters")),
      definition_table_(root.table("define")),
      file_tables_(root.table("tables")),
      domain_table_(root.table("domain")),
      ranges_(declared_ranges(parameter_table_, axes_.size())),
      declared_(axes_) {
  if (fields_.empty()) {
    throw root.error("fields", "the problem names no fields",
                     "write fields = [\"u\"] before the first table");
  }
  for (const std::string& field : fields_) {
    if (field == "scores" || field == "timing") {
      throw root.error("fields", "result files keep `" + field + "` for themselves", "rename it");
    }
    declare(root, "fields", field);
  }
  for (const Settings& table : {parameter_table_, file_tables_, definition_table_}) {
    for (const std::string& name : table.keys()) {
      declare(table, name, name);
      table.raw(name);  // Keeps the order written, whatever the order of use.
    }
  }
  for (const Settings& table : {parameter_table_, file_tables_, definition_table_}) {
    for (const std::string& name : table.keys()) resolve(table, name);
  }
  std::ranges::sort(learned_, {}, &LearnedParameter::name);
}

void Scope::declare(const Settings& table, const std::string& key, const std::string& name) {
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    return table.error(key, "`" + name + "` " + cause, remedy);
  };
  if (!is_name(name)) {
    throw refuse("cannot be a name", "use plain letters, digits and _, starting with a letter");
  }
  if (is_reserved(name)) throw refuse("already has a meaning in expressions", "rename it");
  if (index_of(declared_, name)) {
    throw refuse("is already an axis, a field, a parameter, a table or a definition",
                 "rename one of them");
  }
  if (const auto read_as = derivative(name); read_as && total_order(read_as->orders) > 0) {
    throw refuse("reads as a derivative of " + fields_[read_as->field], "rename it");
  }
  declared_.push_back(name);
}

Expression Scope::expression(const Settings& table, const std::string& key) {
  const Value* written = table.raw(key);
  if (!written) throw table.error(key, "is missing", "write " + key + " = \"an expression\"");
  return parse(table, key, *written);
}

double Scope::constant(const Settings& table, const std::string& key, const Value& written) {
  const Expression parsed = parse_constant(table, key, written);
  if (const LearnedParameter* unknown = learned_in(parsed, learned_)) {
    throw table.error(key, "it depends on `" + unknown->name + "`, which is learned",
                      "write a value that is known before training");
  }
  return constant_value(parsed, parameters_);
}

Expression Scope::transform(const Settings& table, int field) {
  const std::string& key = fields_.at(field);
  if (index_of(declared_, "net")) {
    throw table.error(key, "`net` is the network's output here, but is declared as well",
                      "rename the other `net`");
  }
  const Derivative output{.field = static_cast<int>(fields_.size())};
  Scope with_output = *this;
  with_output.declared_.emplace_back("net");
  with_output.resolved_["net"] = Expression::of(output);
  const Expression parsed = with_output.expression(table, key);
  if (const std::vector<Derivative> named = parsed.derivatives(); named != std::vector{output}) {
    throw table.error(key,
                      named.empty() ? "it does not depend on `net`, the network's output"
                                    : "it names a field, or a derivative of `net`",
                      "write it in the coordinates and `net`, as in \"x*(1 - x)*net\"");
  }
  return parsed.substituted({{output, Expression::of({.field = field})}});
}

Expression Scope::parse_constant(const Settings& table, const std::string& key,
                                 const Value& written) {
  Expression parsed = parse(table, key, written);
  if (const std::vector<int> named = axes_named(parsed);
      !named.empty() && named.front() >= std::ssize(axes_)) {
    const std::string& name = ranges_.at(named.front() - axes_.size()).name;
    throw table.error(key, "it depends on `" + name + "`, which has a range",
                      "write a constant here; for a domain that varies, scale the coordinate");
  }
  if (!parsed.is_constant()) {
    throw table.error(key, "`" + describe(written) + "` varies with a coordinate or a field",
                      "write a constant here; what varies belongs in [define]");
  }
  return parsed;
}

Expression Scope::parse(const Settings& table, const std::string& key, const Value& written) {
  if (!written.is_number() && !written.is<std::string>()) {
    throw table.error(key, "found " + describe(written),
                      "write a number, or an expression in quotes");
  }
  try {
    if (written.is_number()) return written.number();
    Expression parsed = parse_expression(written.as<std::string>(), axes_,
                                         [this](const std::string& name) { return look_up(name); });
    [[maybe_unused]] const Program with_finite_constants({parsed}, parameters_);
    return parsed;
  } catch (const ExpressionError& failure) {
    throw table.error(key, place_in(written.as<std::string>(), failure.column) + failure.what(),
                      failure.remedy);
  } catch (const std::domain_error& failure) {
    throw table.error(key, failure.what(), "check its numbers, and the parameters that it uses");
  }
}

void Scope::add(const std::string& name, const Expression& expression) {
  if (is_reserved(name) || meaning(name)) return;
  declared_.push_back(name);
  resolved_[name] = expression;
}

std::optional<Expression> Scope::meaning(const std::string& name) {
  if (!is_name(name)) return std::nullopt;
  try {
    return look_up(name);
  } catch (const ExpressionError&) {
    return std::nullopt;
  }
}

std::optional<Derivative> Scope::derivative(const std::string& name) const {
  const std::size_t cut = name.rfind('_');
  if (cut != std::string::npos && cut + 1 < name.size()) {
    const auto field = index_of(fields_, name.substr(0, cut));
    Derivative found{.field = field.value_or(0)};
    for (const char letter : name.substr(cut + 1)) {
      if (const auto axis = index_of(axes_, {letter})) ++found.orders.at(*axis);
    }
    if (field && std::cmp_equal(total_order(found.orders), name.size() - cut - 1)) return found;
  }
  if (const auto field = index_of(fields_, name)) return Derivative{.field = *field};
  return std::nullopt;
}

std::string Scope::name_of(const Derivative& derivative) const {
  std::string suffix;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    suffix.append(derivative.orders.at(axis), axes_[axis].front());
  }
  return fields_.at(derivative.field) + (suffix.empty() ? "" : "_" + suffix);
}

Expression Scope::look_up(const std::string& name) {
  if (const auto axis = index_of(axes_, name)) return Expression::coordinate(*axis);
  if (const auto found = derivative(name)) return Expression::of(*found);
  if (const auto found = resolved_.find(name); found != resolved_.end()) return found->second;
  if (parameter_table_.has(name)) return resolve(parameter_table_, name);
  if (file_tables_.has(name)) return resolve(file_tables_, name);
  if (definition_table_.has(name)) return resolve(definition_table_, name);
  if (const auto found = look_up_in_domain(name)) return *found;
  return look_up_suffixed(name);
}

const std::shared_ptr<const Geometry>& Scope::geometry() {
  if (!geometry_) {
    geometry_ = nullptr;  // For a shape that is given in terms of `inside`.
    geometry_ = read_geometry(root_, axes_, *this);
  }
  return *geometry_;
}

std::optional<Expression> Scope::look_up_in_domain(const std::string& name) {
  constexpr std::string_view inside = "inside(";
  if (name.starts_with(inside)) {
    return region_level(name.substr(inside.size(), name.size() - inside.size() - 1), geometry());
  }
  for (int a = 0; a < std::ssize(axes_); ++a) {
    if (axes_[a] != "t" && (name == "normal_" + axes_[a] || name == "normal(" + axes_[a] + ")")) {
      return normal_along(a);
    }
  }
  return std::nullopt;
}

/// A definition's derivative, such as psi_y, is the last thing that a name can be.
Expression Scope::look_up_suffixed(const std::string& name) {
  const std::size_t cut = std::min(name.rfind('_'), name.size());
  const std::string stem = name.substr(0, cut);
  const std::string suffix = name.substr(std::min(cut + 1, name.size()));
  const bool is_derivative =
      (index_of(fields_, stem) || definition_table_.has(stem) || file_tables_.has(stem)) &&
      !suffix.empty() && suffix.size() <= max_suffix &&
      suffix.find_first_not_of("txyz" + join(axes_, "")) == suffix.npos;
  if (!is_derivative) {
    std::vector<std::string> known = declared_;
    known.emplace_back("pi");
    for (const std::string& field : fields_) {
      for (const std::string& axis : axes_) {
        known.push_back(std::format("{}_{}", field, axis));
        known.push_back(std::format("{0}_{1}{1}", field, axis));
      }
    }
    const std::string nearest = suggest(name, known);
    throw ExpressionError(
        "unknown name `" + name + "`",
        nearest.ends_with('?') ? nearest : "declare it in [parameters] or [define], or " + nearest);
  }
  Expression derived = look_up(stem);
  for (const char letter : suffix) {
    const auto axis = index_of(axes_, {letter});
    if (!axis) {
      throw ExpressionError(std::format("`{}` needs the axis {}", name, letter),
                            "add it to [domain], which has " + join(axes_));
    }
    derived = differentiate(derived, *axis);
  }
  return derived;
}

Expression Scope::resolve(const Settings& table, const std::string& name) {
  if (const auto found = resolved_.find(name); found != resolved_.end()) return found->second;
  if (const auto start = index_of(resolving_, name)) {
    const std::vector<std::string> cycle(resolving_.begin() + *start, resolving_.end());
    throw ExpressionError(
        std::format("`{0}` is defined by itself: {1} -> {0}", name, join(cycle, " -> ")),
        "break the cycle");
  }
  if (resolving_.size() == max_chain) {
    throw ExpressionError(std::format("more than {} definitions wait on later ones", max_chain),
                          "write each definition before its first use");
  }
  resolving_.push_back(name);
  const Expression meaning = parameter_table_.has(name) ? read_parameter(name)
                             : file_tables_.has(name)   ? read_table_named(name)
                                                        : expression(table, name);
  resolving_.pop_back();
  return resolved_[name] = meaning;
}

Expression Scope::read_table_named(const std::string& name) {
  for (const std::string& range : names_of(ranges_)) resolve(parameter_table_, range);
  return Expression::of(read_table(file_tables_, name, read_axes(domain_table_, axes_, *this)));
}

Expression Scope::read_parameter(const std::string& name) {
  const Value& written = *parameter_table_.raw(name);
  if (const auto range = index_of(names_of(ranges_), name)) {
    ranges_[*range] = read_range(parameter_table_, name, *this);
    return Expression::coordinate(static_cast<int>(axes_.size()) + *range);
  }
  if (written.is<Value::Table>()) {
    learned_.push_back(read_learned(name));
    parameters_[name] = learned_.back().guess;
    return Expression::parameter(name);
  }
  if (!ranges_.empty()) {
    Expression follower = parse(parameter_table_, name, written);
    const std::vector<int> named = axes_named(follower);
    if (!named.empty() && named.front() >= std::ssize(axes_) && follower.derivatives().empty()) {
      return follower;
    }
  }
  Expression meaning = parse_constant(parameter_table_, name, written);
  if (meaning.names_parameters()) return meaning;
  parameters_[name] = constant_value(meaning, parameters_);
  return Expression::parameter(name);
}

LearnedParameter Scope::read_learned(const std::string& name) {
  const Settings table = parameter_table_.table(name);
  for (const char* key : {"guess", "min", "max"}) table.raw(key);
  table.refuse_unread();
  const auto read = [&](const char* key) -> std::optional<double> {
    if (!table.has(key)) return std::nullopt;
    return constant(table, key, *table.raw(key));
  };
  const std::optional<double> guess = read("guess");
  if (!guess) throw table.error("guess", "is missing", "write " + name + " = { guess = 0.1 }");
  LearnedParameter learned{.name = name, .guess = *guess, .min = read("min"), .max = read("max")};
  if ((learned.min && *guess <= *learned.min) || (learned.max && *guess >= *learned.max)) {
    throw table.error("guess", std::format("{} is not strictly within the bounds", *guess),
                      "keep min < guess < max, with a guess of the size that you expect");
  }
  try {
    [[maybe_unused]] const Program compiled({learned.value(Expression::of(Derivative{}))}, {});
  } catch (const std::domain_error& failure) {
    throw table.error("guess", failure.what(), "give a guess and bounds of a more moderate size");
  }
  return learned;
}

}  // namespace residua
