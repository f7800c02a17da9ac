#include "equation/expression.hpp"

#include <symengine/visitor.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "equation/call.hpp"

namespace residua {
namespace {

/// Differentiating a product takes time quadratic in the number of its factors.
constexpr std::size_t max_factors = 200;
/// SymEngine raises coefficients to whole powers exactly, in unbounded time and memory.
constexpr double max_exact_number = 1024;
constexpr std::int64_t saturated_size = std::int64_t{1} << 40;

// Symbols are named "#axis", "@field,orders", or after their parameter. Names decide the order of
// terms, so orders past the fourth are left out where they are zero.
sym::RCP<const sym::Symbol> symbol_of(int axis) { return sym::symbol(std::format("#{}", axis)); }

sym::RCP<const sym::Symbol> symbol_of(const Derivative& derivative) {
  std::string name = std::format("@{}", derivative.field);
  int count = max_axes;
  while (count > max_grid_axes && derivative.orders[count - 1] == 0) --count;
  for (int axis = 0; axis < count; ++axis) name += std::format(",{}", derivative.orders[axis]);
  return sym::symbol(name);
}

template <class Kind>
std::vector<Kind> symbols_in(const Symbolic& tree) {
  std::vector<Kind> found;
  for (const Symbolic& symbol : sym::free_symbols(*tree)) {
    const Meaning meaning = meaning_of(*symbol);
    if (const Kind* item = std::get_if<Kind>(&meaning)) found.push_back(*item);
  }
  std::ranges::sort(found);
  return found;
}

/// Small whole numbers stay exact, so that u^2 is a product and u - u is nothing.
Symbolic number_tree(double number) {
  require_finite(number);
  if (number == std::trunc(number) && std::abs(number) <= max_exact_number) {
    return sym::integer(static_cast<int>(number));
  }
  return sym::real_double(number);
}

double real_value(const sym::Basic& number) {
  const bool real = sym::is_a<sym::Integer>(number) || sym::is_a<sym::Rational>(number) ||
                    sym::is_a<sym::RealDouble>(number);
  return require_finite(real ? sym::eval_double(number) : NAN);
}

const Symbolic& root(const Expression& expression) { return expression.tree().root; }

bool is_number(const Expression& expression) { return sym::is_a_Number(*root(expression)); }

double value(const Expression& number) { return real_value(*root(number)); }

/// The result of one operation, checked.
Expression result(const Symbolic& tree, std::int64_t operand_size) {
  if (sym::is_a_Number(*tree)) return real_value(*tree);
  if (sym::is_a<sym::Mul>(*tree)) {
    const auto& product = sym::down_cast<const sym::Mul&>(*tree);
    require_finite(1 / real_value(*product.get_coef()));  // Neither huge nor tiny.
    if (product.get_dict().size() > max_factors) {
      throw std::domain_error(std::format("a product has more than {} factors", max_factors));
    }
  }
  return {{tree}, std::min(operand_size + 1, saturated_size)};
}

using Sizes = std::unordered_map<Symbolic, std::int64_t, sym::RCPBasicHash, sym::RCPBasicKeyEq>;

std::int64_t written_size(const Symbolic& tree, Sizes& known) {
  if (const auto found = known.find(tree); found != known.end()) return found->second;
  std::int64_t size = 1;
  for (const Symbolic& part : tree->get_args()) {
    size = std::min(size + written_size(part, known), saturated_size);
  }
  return known[tree] = size;
}

std::int64_t depth_of(const Symbolic& tree, Sizes& known) {
  if (const auto found = known.find(tree); found != known.end()) return found->second;
  std::int64_t below = 0;
  for (const Symbolic& part : tree->get_args()) below = std::max(below, depth_of(part, known));
  return known[tree] = below + 1;
}

Expression measured(const Symbolic& tree) {
  Sizes known;
  return result(tree, written_size(tree, known));
}

/// Differentiation leaves `a < b ? 0 : 0`, which would seem to depend on a and b.
class BranchFolder : public sym::BaseVisitor<BranchFolder, sym::TransformVisitor> {
 public:
  using TransformVisitor::bvisit;

  // SymEngine's visitors dispatch on this name at compile time.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method,bugprone-virtual-near-miss)
  void bvisit(const sym::Piecewise& branch) {
    sym::PiecewiseVec pieces = branch.get_vec();
    for (auto& piece : pieces) piece.first = apply(piece.first);
    const bool agree = sym::eq(*pieces.front().first, *pieces.back().first);
    result_ = agree ? pieces.front().first : sym::piecewise(pieces);
  }
};

Expression differentiated(const Symbolic& tree) { return measured(BranchFolder().apply(tree)); }

/// Rebuilds a tree from its leaves by the checked operations, each distinct subtree once.
class Substitution {
 public:
  Substitution(const std::map<Derivative, Expression>& by_derivative,
               const std::map<std::string, Expression>& by_parameter) {
    for (const auto& [derivative, meaning] : by_derivative) done_[symbol_of(derivative)] = meaning;
    for (const auto& [name, meaning] : by_parameter) done_[sym::symbol(name)] = meaning;
  }

  Substitution(const Replacements& replacements, BranchMaker make_branch)
      : done_(replacements.begin(), replacements.end()), make_branch_(std::move(make_branch)) {}

  Expression operator()(const Symbolic& tree) {
    if (const auto found = done_.find(tree); found != done_.end()) return found->second;
    const Expression rebuilt = rebuild(tree);
    return done_[tree] = rebuilt;
  }

 private:
  Expression rebuild(const Symbolic& tree) {
    if (sym::is_a<sym::Piecewise>(*tree)) {
      const sym::PiecewiseVec& pieces = sym::down_cast<const sym::Piecewise&>(*tree).get_vec();
      const sym::vec_basic compared = pieces[0].second->get_args();
      return make_branch_((*this)(compared[0]), (*this)(compared[1]), (*this)(pieces[0].first),
                          (*this)(pieces[1].first));
    }
    sym::vec_basic parts = tree->get_args();
    if (parts.empty()) return {{tree}, 1};
    if (sym::is_a<sym::Pow>(*tree)) return power((*this)(parts[0]), (*this)(parts[1]));
    if (const auto* function = dynamic_cast<const sym::OneArgFunction*>(tree.get())) {
      const Expression argument = (*this)(parts[0]);
      return result(function->create(root(argument)), argument.size());
    }
    if (const Call* call = as_call(*tree)) {
      std::int64_t size = 0;
      for (Symbolic& part : parts) {
        const Expression argument = (*this)(part);
        part = root(argument);
        size += argument.size();
      }
      return result(call->create(parts), size);
    }
    std::ranges::sort(parts, sym::RCPBasicKeyLess());  // The order decides how constants round.
    const bool is_sum = sym::is_a<sym::Add>(*tree);
    Expression total = is_sum ? 0 : 1;
    for (const Symbolic& part : parts) {
      total = is_sum ? total + (*this)(part) : total * (*this)(part);
    }
    return total;
  }

  std::unordered_map<Symbolic, Expression, sym::RCPBasicHash, sym::RCPBasicKeyEq> done_;
  BranchMaker make_branch_ = where_less;
};

using Arguments = std::vector<Expression>;

/// With `change` applied to the rest and to each factor.
template <class Change>
FluxForm mapped(FluxForm form, const Change& change) {
  form.rest = change(form.rest);
  for (Divergence& term : form.divergences) term.factor = change(term.factor);
  return form;
}

FluxForm joined(FluxForm a, const FluxForm& b) {
  a.rest = a.rest + b.rest;
  a.divergences.insert(a.divergences.end(), b.divergences.begin(), b.divergences.end());
  return a;
}

/// A point load is no number, though it expands to one.
bool is_plain_zero(const Expression& x) {
  return !x.has_divergences() && is_number(x) && value(x) == 0;
}

Expression expanded(const Expression& expression) { return expression.written_as({}); }

/// Lists, with a factor of zero, the divergences of an operand that `whole` has expanded.
Expression having_expanded(const Expression& operand, const Expression& whole) {
  if (!operand.has_divergences()) return whole;
  const auto zero = [](const Expression& /*part*/) { return Expression(); };
  return whole.written_as(joined(whole.flux_form(), mapped(operand.flux_form(), zero)));
}

template <Symbolic (*symbolic)(const Symbolic&), double (*numeric)(double)>
Expression smooth(const Arguments& x) {
  return having_expanded(
      x[0], is_number(x[0]) ? numeric(value(x[0])) : result(symbolic(root(x[0])), x[0].size()));
}

bool is_square(const Expression& x) {
  return sym::is_a<sym::Pow>(*root(x)) && sym::eq(*root(x)->get_args()[1], *sym::integer(2));
}

/// sqrt(x^2) is abs(x), whose branch shows where its kink is.
Expression square_root(const Arguments& x) {
  if (!is_square(x[0]) || x[0].has_divergences()) return smooth<sym::sqrt, ::sqrt>(x);
  const Expression base({root(x[0])->get_args()[0]}, x[0].size());
  return where_less(base, 0, 0 - base, base);
}

Expression sign(const Arguments& x) { return where_less(0, x[0], 1, where_less(x[0], 0, -1, 0)); }

template <Callee::Kind kind>
Expression of_two(const Arguments& x) {
  const Expression call =
      result(call_of({kind}, {root(x[0]), root(x[1])}), x[0].size() + x[1].size());
  return having_expanded(x[0], having_expanded(x[1], call));
}

}  // namespace

Meaning meaning_of(const sym::Basic& symbol) {
  const std::string& name = sym::down_cast<const sym::Symbol&>(symbol).get_name();
  if (name.starts_with('#')) return std::stoi(name.substr(1));
  if (!name.starts_with('@')) return name;
  Derivative derivative{.field = std::stoi(name.substr(1))};
  std::size_t start = 0;
  for (int& order : derivative.orders) {
    start = name.find(',', start) + 1;
    if (start == 0) break;
    order = std::stoi(name.substr(start));
  }
  return derivative;
}

Expression replaced(const Expression& expression, const Replacements& replacements,
                    const BranchMaker& make_branch) {
  return Substitution(replacements, make_branch)(root(expression));
}

double require_finite(double number) {
  if (!std::isfinite(number)) throw std::domain_error("this gives no finite real number");
  return number;
}

Expression::Expression() : Expression(0.0) {}

Expression::Expression(double number) : Expression({number_tree(number)}, 1) {}

Expression::Expression(Tree tree, std::int64_t size)
    : tree_(std::make_shared<const Tree>(std::move(tree))), size_(size) {}

Expression Expression::of(const Derivative& derivative) { return {{symbol_of(derivative)}, 1}; }

Expression Expression::of(std::shared_ptr<const CoordinateFunction> function) {
  sym::vec_basic coordinates;
  for (const int axis : function->axes()) coordinates.emplace_back(symbol_of(axis));
  return {{call_of({.function = std::move(function)}, coordinates)}, 1};
}

Expression Expression::coordinate(int axis) { return {{symbol_of(axis)}, 1}; }

Expression Expression::parameter(const std::string& name) { return {{sym::symbol(name)}, 1}; }

std::vector<Derivative> Expression::derivatives() const {
  return symbols_in<Derivative>(tree_->root);
}

std::vector<std::string> Expression::parameters() const {
  return symbols_in<std::string>(tree_->root);
}

bool Expression::names_coordinates() const { return !symbols_in<int>(tree_->root).empty(); }

bool Expression::names_parameters() const { return !parameters().empty(); }

bool Expression::branches_on(const Derivative& derivative) const {
  return std::ranges::any_of(sym::atoms<sym::Relational>(*tree_->root), [&](const Symbolic& test) {
    return sym::has_symbol(*test, *symbol_of(derivative));
  });
}

std::int64_t Expression::depth() const {
  Sizes known;
  return depth_of(tree_->root, known);
}

Expression Expression::partial(const Derivative& derivative) const {
  if (!std::ranges::binary_search(derivatives(), derivative)) return {};
  return differentiated(tree_->root->diff(symbol_of(derivative)));
}

Expression Expression::along(int axis) const {
  // D_a f = df/da + sum_d (df/dd) d_a
  Symbolic total = sym::zero;
  if (std::ranges::binary_search(symbols_in<int>(tree_->root), axis)) {
    total = tree_->root->diff(symbol_of(axis));
  }
  for (const Derivative& derivative : derivatives()) {
    Derivative raised = derivative;
    ++raised.orders.at(axis);
    total = sym::add(total, sym::mul(tree_->root->diff(symbol_of(derivative)), symbol_of(raised)));
  }
  return differentiated(total);
}

Expression Expression::along(const MultiIndex& orders) const {
  Expression derived = *this;
  for (int axis = 0; axis < max_axes; ++axis) {
    for (int k = 0; k < orders[axis]; ++k) derived = derived.along(axis);
  }
  return derived;
}

Expression Expression::divergence(int axis) const {
  const bool is_bare = !has_divergences() && sym::is_a<sym::Symbol>(*tree_->root);
  if (is_bare) return along(axis);
  return along(axis).written_as({.divergences = {{.factor = 1, .axis = axis, .flux = *this}}});
}

FluxForm Expression::flux_form() const {
  return flux_form_ ? *flux_form_ : FluxForm{.rest = *this};
}

Expression Expression::written_as(FluxForm form) const {
  Expression same = *this;
  same.size_ = std::max(size_, std::ssize(form.divergences));  // Terms that cancel count too.
  same.flux_form_ =
      form.divergences.empty() ? nullptr : std::make_shared<const FluxForm>(std::move(form));
  return same;
}

Expression Expression::substituted(const std::map<Derivative, Expression>& by_derivative,
                                   const std::map<std::string, Expression>& by_parameter) const {
  if (by_derivative.empty() && by_parameter.empty()) return *this;
  return Substitution(by_derivative, by_parameter)(tree_->root);
}

std::vector<Expression> Expression::terms() const {
  if (!sym::is_a<sym::Add>(*tree_->root)) return {*this};
  sym::vec_basic parts = tree_->root->get_args();
  std::ranges::sort(parts, sym::RCPBasicKeyLess());
  std::vector<Expression> found(parts.size());
  std::ranges::transform(parts, found.begin(), measured);
  return found;
}

Expression operator+(const Expression& a, const Expression& b) {
  Expression sum = result(sym::add(root(a), root(b)), a.size() + b.size());
  if (!a.has_divergences() && !b.has_divergences()) return sum;
  return sum.written_as(joined(a.flux_form(), b.flux_form()));
}

Expression operator-(const Expression& a, const Expression& b) {
  Expression difference = result(sym::sub(root(a), root(b)), a.size() + b.size());
  if (!a.has_divergences() && !b.has_divergences()) return difference;
  const auto negated = [](const Expression& part) { return 0 - part; };
  return difference.written_as(joined(a.flux_form(), mapped(b.flux_form(), negated)));
}

Expression operator*(const Expression& a, const Expression& b) {
  Expression product = result(sym::mul(root(a), root(b)), a.size() + b.size());
  if (!a.has_divergences() && !b.has_divergences()) return product;
  if (is_plain_zero(a) || is_plain_zero(b)) return product;
  // (r + D) b = r b + D b, where b keeps its own divergences in the first term.
  FluxForm left = a.flux_form();
  const Expression rest = std::exchange(left.rest, 0);
  product = product.written_as(
      joined(mapped(left, [&](const Expression& part) { return part * expanded(b); }),
             mapped(b.flux_form(), [&](const Expression& part) { return rest * part; })));
  return a.has_divergences() ? having_expanded(b, product) : product;
}

Expression operator/(const Expression& a, const Expression& b) {
  if (is_number(b) && value(b) == 0) throw std::domain_error("this divides by zero");
  Expression quotient = is_number(a) && is_number(b)
                            ? value(a) / value(b)
                            : result(sym::div(root(a), root(b)), a.size() + b.size());
  if (!a.has_divergences()) return having_expanded(b, quotient);
  const auto divided = [&](const Expression& part) { return part / expanded(b); };
  return having_expanded(b, quotient.written_as(mapped(a.flux_form(), divided)));
}

Expression power(const Expression& base, const Expression& exponent) {
  if (base.has_divergences() || exponent.has_divergences()) {
    return having_expanded(base,
                           having_expanded(exponent, power(expanded(base), expanded(exponent))));
  }
  if (is_number(exponent) && value(exponent) == 0.5 && is_square(base)) return square_root({base});
  if (is_number(base) && is_number(exponent)) return std::pow(value(base), value(exponent));
  if (is_number(base) && value(base) <= 0) {
    throw std::domain_error("a varying power needs a positive base");
  }
  return result(sym::pow(root(base), root(exponent)), base.size() + exponent.size());
}

Expression where_less(const Expression& a, const Expression& b, const Expression& p,
                      const Expression& q) {
  if (a.has_divergences() || b.has_divergences()) {
    return having_expanded(a, having_expanded(b, where_less(expanded(a), expanded(b), p, q)));
  }
  if (is_number(a) && is_number(b)) return value(a) < value(b) ? p : q;
  if (sym::eq(*root(a), *root(b))) return q;
  Expression branch =
      result(sym::piecewise({{root(p), sym::Lt(root(a), root(b))}, {root(q), sym::boolTrue}}),
             a.size() + b.size() + p.size() + q.size());
  if (!p.has_divergences() && !q.has_divergences()) return branch;
  const auto if_less = [&](const Expression& part) {
    return is_plain_zero(part) ? part : where_less(a, b, part, 0);
  };
  const auto otherwise = [&](const Expression& part) {
    return is_plain_zero(part) ? part : where_less(a, b, 0, part);
  };
  return branch.written_as(
      joined(mapped(p.flux_form(), if_less), mapped(q.flux_form(), otherwise)));
}

const std::vector<NamedFunction>& named_functions() {
  static const std::vector<NamedFunction> functions = {
      {"sin", 1, smooth<sym::sin, ::sin>},
      {"cos", 1, smooth<sym::cos, ::cos>},
      {"tan", 1, smooth<sym::tan, ::tan>},
      {"exp", 1, smooth<sym::exp, ::exp>},
      {"log", 1, smooth<sym::log, ::log>},
      {"sqrt", 1, square_root},
      {"sinh", 1, smooth<sym::sinh, ::sinh>},
      {"cosh", 1, smooth<sym::cosh, ::cosh>},
      {"tanh", 1, smooth<sym::tanh, ::tanh>},
      {"atan", 1, smooth<sym::atan, ::atan>},
      {"erf", 1, smooth<sym::erf, ::erf>},
      {"abs", 1, [](const Arguments& x) { return where_less(x[0], 0, 0 - x[0], x[0]); }},
      {"sign", 1, sign},
      {"min", 2, [](const Arguments& x) { return where_less(x[1], x[0], x[1], x[0]); }},
      {"max", 2, [](const Arguments& x) { return where_less(x[0], x[1], x[1], x[0]); }},
      {"atan2", 2, of_two<Callee::Kind::atan2>},
      {"floor", 1, [](const Arguments& x) { return of_two<Callee::Kind::quotient>({x[0], 1}); }},
      {"mod", 2, of_two<Callee::Kind::mod>},
  };
  return functions;
}

}  // namespace residua
