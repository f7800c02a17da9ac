#include "equation/instructions.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <unordered_map>

#include "equation/call.hpp"
#include "equation/program.hpp"

namespace residua {
namespace {

/// Above this, a whole power is no cheaper by multiplication.
constexpr double max_multiplied_power = 64;

/// `scale` times a register, or the constant `scale`. Scales wait to be merged into a later sum.
struct Operand {
  double scale = 1;
  std::optional<std::size_t> slot{};
};

Operand scaled(double scale, const Operand& operand) {
  const double product = require_finite(scale * operand.scale);
  return {product, product == 0 ? std::nullopt : operand.slot};
}

struct ElementaryFunction {
  sym::TypeID type;
  double (*on_number)(double);
};

/// In the order of `Elementary`. SymEngine writes exp and sqrt as powers.
constexpr ElementaryFunction elementary_functions[] = {
    {sym::SYMENGINE_POW, ::exp},   {sym::SYMENGINE_LOG, ::log},   {sym::SYMENGINE_SIN, ::sin},
    {sym::SYMENGINE_COS, ::cos},   {sym::SYMENGINE_TAN, ::tan},   {sym::SYMENGINE_SINH, ::sinh},
    {sym::SYMENGINE_COSH, ::cosh}, {sym::SYMENGINE_TANH, ::tanh}, {sym::SYMENGINE_ATAN, ::atan},
    {sym::SYMENGINE_ERF, ::erf},
};

struct ByParts {
  bool operator()(const sym::vec_basic& a, const sym::vec_basic& b) const {
    return std::ranges::lexicographical_compare(a, b, sym::RCPBasicKeyLess());
  }
};

/// Turns trees into steps, folding constants and compiling each distinct subtree once.
class StepWriter {
 public:
  StepWriter(const std::vector<Derivative>& inputs, const Parameters& parameters)
      : inputs_(inputs), parameters_(parameters) {}

  Operand compile(const Symbolic& tree) {
    if (const auto found = compiled_.find(tree); found != compiled_.end()) return found->second;
    const Operand operand = compile_new(*tree);
    require_finite(operand.scale);
    return compiled_[tree] = operand;
  }

  /// The register that holds an operand's value, scale included.
  std::size_t store(const Operand& operand) {
    const double c = operand.scale;
    if (operand.slot && c == 1) return *operand.slot;
    const auto [entry, is_new] = stored_.try_emplace({operand.slot, c});
    if (is_new && operand.slot) {
      entry->second = emit({Operation::scale, {*operand.slot}, c});
    } else if (is_new) {
      entry->second = emit({Operation::constant, {}, c});
    }
    return entry->second;
  }

  std::vector<Instruction> take_steps() { return std::move(steps_); }

 private:
  std::size_t emit(Instruction step) {
    steps_.push_back(std::move(step));
    return inputs_.size() + steps_.size() - 1;
  }

  Operand compile_new(const sym::Basic& tree) {
    switch (tree.get_type_code()) {
      case sym::SYMENGINE_INTEGER:
      case sym::SYMENGINE_RATIONAL:
      case sym::SYMENGINE_REAL_DOUBLE:
      case sym::SYMENGINE_CONSTANT:
        return {sym::eval_double(tree)};
      case sym::SYMENGINE_SYMBOL:
        return symbol(meaning_of(tree));
      case sym::SYMENGINE_ADD:
        return sum(sym::down_cast<const sym::Add&>(tree));
      case sym::SYMENGINE_MUL:
        return product(sym::down_cast<const sym::Mul&>(tree));
      case sym::SYMENGINE_POW:
        return raise(tree.get_args()[0], tree.get_args()[1]);
      case sym::SYMENGINE_PIECEWISE:
        return branch(sym::down_cast<const sym::Piecewise&>(tree).get_vec());
      case sym::SYMENGINE_FUNCTIONWRAPPER:
        return call(*as_call(tree));
      default:
        const auto* function = std::ranges::find(elementary_functions, tree.get_type_code(),
                                                 &ElementaryFunction::type);
        // All that remains is SymEngine's complex numbers and infinities.
        if (function == std::end(elementary_functions)) return {NAN};
        return call(static_cast<Elementary>(function - elementary_functions),
                    compile(tree.get_args()[0]));
    }
  }

  Operand symbol(const Meaning& meaning) {
    if (const auto* name = std::get_if<std::string>(&meaning)) return {parameters_.at(*name)};
    if (const auto* derivative = std::get_if<Derivative>(&meaning)) {
      const auto input = std::ranges::find(inputs_, *derivative);
      return input == inputs_.end() ? Operand{0} : Operand{1, input - inputs_.begin()};
    }
    return {1, emit({Operation::coordinate, {}, static_cast<double>(std::get<int>(meaning))})};
  }

  Operand sum(const sym::Add& tree) {
    // SymEngine holds terms in a hash table, whose order depends on its history.
    const sym::map_basic_num ordered(tree.get_dict().begin(), tree.get_dict().end());
    double constant = compile(tree.get_coef()).scale;
    std::vector<Operand> terms;
    for (const auto& [part, coefficient] : ordered) {
      const Operand term = scaled(compile(coefficient).scale, compile(part));
      if (term.slot) {
        terms.push_back(term);
      } else {
        constant += term.scale;
      }
    }
    if (terms.empty()) return {constant};
    // A first term without a scale saves a multiplication.
    std::ranges::stable_partition(terms, [](const Operand& term) { return term.scale == 1; });
    std::size_t total = store(terms.front());
    for (const Operand& term : std::span(terms).subspan(1)) {
      total = emit({Operation::add, {total, *term.slot}, term.scale});
    }
    if (require_finite(constant) == 0) return {1, total};
    return {1, emit({Operation::shift, {total}, constant})};
  }

  Operand product(const sym::Mul& tree) {
    Operand total = compile(tree.get_coef());
    for (const auto& [base, exponent] : tree.get_dict()) {
      total = times(total, raise(base, exponent));
    }
    return total;
  }

  Operand times(const Operand& a, const Operand& b) {
    if (!a.slot) return scaled(a.scale, b);
    if (!b.slot) return scaled(b.scale, a);
    const auto [entry, is_new] = products_.try_emplace(std::minmax(*a.slot, *b.slot));
    if (is_new) entry->second = emit({Operation::multiply, {*a.slot, *b.slot}});
    return scaled(a.scale, {b.scale, entry->second});
  }

  /// A power is a tree of its own or a pair within a product, and both share one result.
  Operand raise(const Symbolic& base, const Symbolic& exponent) {
    const sym::vec_basic key = {base, exponent};
    if (const auto found = powers_.find(key); found != powers_.end()) return found->second;
    const Operand operand = raise_new(base, exponent);
    return powers_[key] = operand;
  }

  Operand raise_new(const Symbolic& base_tree, const Symbolic& exponent_tree) {
    const Operand exponent = compile(exponent_tree);
    if (sym::eq(*base_tree, *sym::E)) return call(Elementary::exp, exponent);
    const Operand base = compile(base_tree);
    if (exponent.slot) return {1, emit({Operation::power, {store(base), store(exponent)}})};
    const double p = exponent.scale;
    if (!base.slot || p == 0) return {require_finite(std::pow(base.scale, p))};
    if (p != std::trunc(p) || std::abs(p) > max_multiplied_power) {
      return {1, emit({Operation::raise, {store(base)}, p})};
    }
    const Operand raised = multiply_out(base, static_cast<int>(std::abs(p)));
    if (p > 0) return raised;
    return {1, emit({Operation::reciprocal, {store(raised)}})};
  }

  /// base^n for n >= 1, by squaring.
  Operand multiply_out(const Operand& base, int n) {
    if (n == 1) return base;
    const Operand half = multiply_out(base, n / 2);
    const Operand square = times(half, half);
    return n % 2 == 0 ? square : times(square, base);
  }

  Operand call(Elementary function, const Operand& x) {
    if (!x.slot) return {require_finite(value_of(function, x.scale))};
    return {1, emit({Operation::call, {store(x)}, 0, function})};
  }

  Operand call(const Call& tree) {
    const Callee& callee = tree.callee();
    std::vector<Operand> arguments;
    std::vector<double> numbers;
    for (const Symbolic& part : tree.get_vec()) {
      arguments.push_back(compile(part));
      if (!arguments.back().slot) numbers.push_back(arguments.back().scale);
    }
    if (numbers.size() == arguments.size()) return {value_of(callee, numbers)};
    std::vector<std::size_t> slots(arguments.size());
    std::ranges::transform(arguments, slots.begin(), [&](const Operand& x) { return store(x); });
    if (callee.function) {
      return {1, emit({Operation::look_up, slots, 0, {}, callee.function, callee.orders})};
    }
    if (callee.kind == Callee::Kind::atan2) return {1, emit({Operation::atan2, slots})};
    if (!arguments[1].slot) require_finite(1 / arguments[1].scale);
    const Operand whole{1, emit({Operation::quotient, slots})};
    if (callee.kind == Callee::Kind::quotient) return whole;
    return {1, emit({Operation::add, {slots[0], store(times(arguments[1], whole))}, -1})};
  }

  /// The pieces are {p, a < b} and {q, true}, as `where_less` makes them.
  Operand branch(const sym::PiecewiseVec& pieces) {
    const Operand a = compile(pieces[0].second->get_args()[0]);
    const Operand b = compile(pieces[0].second->get_args()[1]);
    if (!a.slot && !b.slot) return compile(pieces[a.scale < b.scale ? 0 : 1].first);
    const Operand p = compile(pieces[0].first);
    const Operand q = compile(pieces[1].first);
    if (p.slot == q.slot && p.scale == q.scale) return p;
    return {1, emit({Operation::select, {store(a), store(b), store(p), store(q)}})};
  }

  const std::vector<Derivative>& inputs_;
  const Parameters& parameters_;
  std::vector<Instruction> steps_;
  std::unordered_map<Symbolic, Operand, sym::RCPBasicHash, sym::RCPBasicKeyEq> compiled_;
  std::map<sym::vec_basic, Operand, ByParts> powers_;
  std::map<std::pair<std::optional<std::size_t>, double>, std::size_t> stored_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> products_;
};

}  // namespace

double value_of(Elementary function, double x) {
  return elementary_functions[static_cast<int>(function)].on_number(x);
}

Instructions instructions_for(const std::vector<Expression>& outputs,
                              const std::vector<Derivative>& inputs, const Parameters& parameters) {
  StepWriter writer(inputs, parameters);
  Instructions written;
  for (const Expression& output : outputs) {
    written.outputs.push_back(writer.store(writer.compile(output.tree().root)));
  }
  written.steps = writer.take_steps();
  return written;
}

double constant_value(const Expression& constant, const Parameters& parameters) {
  if (!constant.is_constant()) throw std::invalid_argument("the expression is not constant");
  const std::vector<Derivative> no_inputs;
  return StepWriter(no_inputs, parameters).compile(constant.tree().root).scale;
}

}  // namespace residua
