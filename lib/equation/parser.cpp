#include "equation/parser.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <numbers>
#include <optional>
#include <set>

#include "core/settings.hpp"

namespace residua {
namespace {

constexpr std::size_t max_length = 50'000;
/// Of brackets in a text, and of operations once definitions are written out. Both are walked by
/// recursion.
constexpr int max_depth = 64;
constexpr std::int64_t max_size = 20'000;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

/// Replaces typeset minus signs and spaces by plain ones, character for character.
std::string plain(std::string_view typeset) {
  constexpr std::pair<std::string_view, std::string_view> replacements[] = {
      {"\u2212", "-"}, {"\u2013", "-"}, {"\u00A0", " "}, {"\u2009", " "},
      {"\u202F", " "}, {"\t", " "},     {"\r", " "},     {"\n", " "}};
  std::string text(typeset);
  for (const auto& [from, to] : replacements) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at)) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names = names_of(named_functions());
  names.insert(names.end(), {"where", "diff", "dn", "inside"});
  return names;
}

class Parser {
 public:
  Parser(std::string text, const std::vector<std::string>& axes, const Lookup& lookup)
      : text_(std::move(text)), axes_(axes), lookup_(lookup) {}

  Expression whole() {
    Expression expression = sum();
    if (next() < text_.size()) throw unexpected("an operator");
    if (expression.depth() > max_depth) throw too_deep(0);
    return expression;
  }

 private:
  Expression sum() {
    Expression total = product();
    while (peek() == '+' || peek() == '-') {
      const std::size_t start = position_++;
      const Expression term = product();
      total = at(start, [&] { return text_[start] == '+' ? total + term : total - term; });
    }
    return total;
  }

  Expression product() {
    Expression total = signed_power();
    while (peek() == '*' || peek() == '/') {
      const std::size_t start = position_++;
      const Expression factor = signed_power();
      total = at(start, [&] { return text_[start] == '*' ? total * factor : total / factor; });
    }
    return total;
  }

  /// Every cycle of the grammar passes through here.
  Expression signed_power() {
    if (++depth_ > max_depth) throw too_deep(next());
    Expression value;
    if (accept("+")) {
      value = signed_power();
    } else if (const std::size_t start = next(); accept("-")) {
      const Expression operand = signed_power();
      value = at(start, [&] { return 0 - operand; });
    } else {
      value = atom();
      if (const std::size_t mark = next(); accept("^") || accept("**")) {
        const Expression exponent = signed_power();
        value = at(mark, [&] { return power(value, exponent); });
      }
    }
    --depth_;
    return value;
  }

  Expression atom() {
    const std::size_t start = next();
    if (accept("(")) {
      Expression inner = sum();
      expect(")");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    if (!is_letter(peek())) throw unexpected("a number, a name or `(`");
    const std::string word = name();
    if (accept("(")) return call(word, start);
    if (word == "pi") return std::numbers::pi;
    if (is_reserved(word)) {
      throw error(start, "`" + word + "` is a function", "write " + word + "(...)");
    }
    return at(start, [&] { return lookup_(word); });
  }

  Expression number() {
    double value = 0;
    const auto [end, status] = std::from_chars(&text_[position_], &text_[text_.size()], value);
    if (status != std::errc()) {
      throw error(position_, "this is not a number of double precision", "write it like 1.5e-3");
    }
    position_ = end - text_.data();
    return value;
  }

  std::string name() {
    const std::size_t start = next();
    while (continues_name(text_[position_])) ++position_;
    return text_.substr(start, position_ - start);
  }

  Expression call(const std::string& word, std::size_t start) {
    if (word == "where") return where(start);
    if (word == "diff") return diff();
    if (word == "dn") return normal_derivative(start);
    if (word == "inside") {
      const Expression level = region(start);
      return at(start, [&] { return where_less(level, 0, 1, 0); });
    }
    const auto function = std::ranges::find(named_functions(), word, &NamedFunction::name);
    if (function == named_functions().end()) {
      throw error(start, "unknown function `" + word + "`",
                  word == "ln" ? "write log"
                               : suggest(word, function_names()) + " (a product needs its *)");
    }
    std::vector<Expression> arguments = {sum()};
    while (accept(",")) arguments.push_back(sum());
    expect(")");
    if (arguments.size() != function->arity) {
      const bool unary = function->arity == 1;
      throw error(start,
                  std::format("`{}` takes {}, not {}", word,
                              unary ? "one argument" : "two arguments", arguments.size()),
                  "write " + word + (unary ? "(a)" : "(a, b)") + ", with a point in decimals");
    }
    return at(start, [&] { return function->apply(arguments); });
  }

  Expression normal_derivative(std::size_t start) {
    const Expression operand = sum();
    expect(")");
    return at(start, [&] {
      Expression total;
      for (int a = 0; a < std::ssize(axes_); ++a) {
        if (axes_[a] != "t") total = total + lookup_("normal(" + axes_[a] + ")") * operand.along(a);
      }
      return total;
    });
  }

  /// After "inside(": a function that is negative within the region named.
  Expression region(std::size_t start) {
    if (!is_letter(peek())) throw unexpected("the name of a shape or a region");
    const std::string word = name();
    expect(")");
    return at(start, [&] { return lookup_("inside(" + word + ")"); });
  }

  /// That function, if "inside(name)," is next.
  std::optional<Expression> region_as_condition() {
    const std::size_t start = next();
    if (name() == "inside" && accept("(")) {
      Expression level = region(start);
      if (accept(",")) return level;
    }
    position_ = start;
    return std::nullopt;
  }

  /// The "p, q)" that end a `where`.
  std::pair<Expression, Expression> branches() {
    Expression p = sum();
    expect(",");
    Expression q = sum();
    expect(")");
    return {std::move(p), std::move(q)};
  }

  Expression where(std::size_t start) {
    if (const std::optional<Expression> level = region_as_condition()) {
      const auto [p, q] = branches();
      return at(start, [&] { return where_less(*level, 0, p, q); });
    }
    Expression a = sum();
    const bool greater = accept(">");
    if (!greater && !accept("<")) {
      throw error(next(), "`where` starts with a comparison",
                  "write where(a < b, p, q), with <, <=, > or >=");
    }
    const bool or_equal = accept("=");
    Expression b = sum();
    expect(",");
    auto [p, q] = branches();
    // a > b is b < a, and a <= b is not b < a.
    if (greater != or_equal) std::swap(a, b);
    if (or_equal) std::swap(p, q);
    return at(start, [&] { return where_less(a, b, p, q); });
  }

  Expression diff() {
    Expression derived = sum();
    expect(",");
    do {
      const std::size_t start = next();
      const auto axis = std::ranges::find(axes_, name());
      if (axis == axes_.end()) {
        throw error(start, "`diff` needs an axis here",
                    "name one of " + join(axes_) + "; diff(a, x, x) is a second derivative");
      }
      derived =
          at(start, [&] { return differentiate(derived, static_cast<int>(axis - axes_.begin())); });
    } while (accept(","));
    expect(")");
    return derived;
  }

  /// What `build` gives, with its failures placed at `position`.
  Expression at(std::size_t position, const std::function<Expression()>& build) const {
    try {
      return within_size(build());
    } catch (const ExpressionError& failure) {
      throw error(position, failure.what(), failure.remedy);
    } catch (const std::domain_error& failure) {
      throw error(position, failure.what(), "check the numbers around it");
    }
  }

  /// Skips spaces, and returns the position of what follows them.
  std::size_t next() {
    while (text_[position_] == ' ') ++position_;
    return position_;
  }

  char peek() { return text_[next()]; }

  bool accept(std::string_view token) {
    if (!std::string_view(text_).substr(next()).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  void expect(const std::string& token) {
    if (!accept(token)) throw unexpected("`" + token + "`");
  }

  ExpressionError unexpected(const std::string& wanted) {
    if (next() == text_.size()) {
      return error(position_, "the text ends where it needs " + wanted, "complete the expression");
    }
    std::size_t end = position_ + 1;
    while (continues_character(text_[end])) ++end;
    const std::string found = text_.substr(position_, end - position_);
    return error(position_, "found `" + found + "` in place of " + wanted, remedy_for(found[0]));
  }

  ExpressionError too_deep(std::size_t position) const {
    return error(position, std::format("this nests more than {} deep", max_depth), "simplify it");
  }

  static std::string remedy_for(char found) {
    if (continues_name(found) || found == '(') return "write every product with *, as in 2*x";
    if (found == '=') return "move everything to one side: a - b stands for a = b";
    if (found == '<' || found == '>') return "compare only once, inside where(a < b, p, q)";
    if (found == ',') return "write decimals with a point, and check the number of arguments";
    if (found == ')') return "check the brackets, and what stands before this one";
    return "use plain letters, digits, round brackets and + - * / ^";
  }

  ExpressionError error(std::size_t position, const std::string& cause, std::string remedy) const {
    ExpressionError failure(cause, std::move(remedy));
    const std::string_view before = std::string_view(text_).substr(0, position);
    failure.column =
        static_cast<int>(1 + position - std::ranges::count_if(before, continues_character));
    return failure;
  }

  std::string text_;
  const std::vector<std::string>& axes_;
  const Lookup& lookup_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text, const std::vector<std::string>& axes,
                            const Lookup& lookup) {
  if (text.size() > max_length) {
    throw ExpressionError(std::format("the text is longer than {} characters", max_length),
                          "simplify it");
  }
  return Parser(plain(text), axes, lookup).whole();
}

Expression within_size(Expression expression) {
  if (expression.size() > max_size) {
    throw ExpressionError(std::format("written out in full, this has more than {} terms", max_size),
                          "simplify it");
  }
  return expression;
}

Expression differentiate(const Expression& expression, int axis) {
  return within_size(expression.divergence(axis));
}

Expression differentiate(Expression expression, const MultiIndex& orders) {
  for (int axis = 0; axis < max_axes; ++axis) {
    for (int k = 0; k < orders[axis]; ++k) expression = differentiate(expression, axis);
  }
  return expression;
}

bool is_name(std::string_view text) {
  return !text.empty() && is_letter(text.front()) && std::ranges::all_of(text, continues_name);
}

bool is_reserved(const std::string& name) {
  static const std::vector<std::string> functions = function_names();
  // Released files may use these as names of their own, which a call's bracket tells apart.
  static const std::set<std::string> free_names = {"atan2", "floor", "mod", "dn", "inside"};
  if (free_names.contains(name)) return false;
  return name == "pi" || std::ranges::find(functions, name) != functions.end();
}

}  // namespace residua
