#include "equation/call.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>
#include <utility>

namespace residua {
namespace {

/// Equal for equal callees, in every process.
std::string key_of(const Callee& callee) {
  std::string key = std::to_string(static_cast<int>(callee.kind));
  if (!callee.function) return key;
  for (const int order : callee.orders) key += std::format(",{}", order);
  return key + " " + callee.function->identity();
}

void collect_calls(const Symbolic& tree, sym::set_basic& seen, std::vector<const Call*>& found) {
  if (!seen.insert(tree).second) return;
  sym::vec_basic parts = tree->get_args();
  std::ranges::sort(parts, sym::RCPBasicKeyLess());
  for (const Symbolic& part : parts) collect_calls(part, seen, found);
  if (const Call* call = as_call(*tree)) found.push_back(call);
}

}  // namespace

Call::Call(Callee callee, const sym::vec_basic& arguments)
    : FunctionWrapper(key_of(callee), arguments), callee_(std::move(callee)) {}

sym::hash_t Call::__hash__() const { return FunctionSymbol::__hash__(); }

bool Call::__eq__(const sym::Basic& other) const {
  const Call* call = as_call(other);
  return call && name_ == call->name_ && sym::unified_eq(get_vec(), call->get_vec());
}

int Call::compare(const sym::Basic& other) const {
  const Call& call = *as_call(other);
  if (name_ != call.name_) return name_ < call.name_ ? -1 : 1;
  return sym::unified_compare(get_vec(), call.get_vec());
}

Symbolic Call::create(const sym::vec_basic& arguments) const { return call_of(callee_, arguments); }

sym::RCP<const sym::Number> Call::eval(long /*bits*/) const {
  std::vector<double> numbers(get_vec().size());
  std::ranges::transform(get_vec(), numbers.begin(),
                         [](const Symbolic& argument) { return sym::eval_double(*argument); });
  return sym::real_double(value_of(callee_, numbers));
}

Symbolic Call::diff_impl(const sym::RCP<const sym::Symbol>& symbol) const {
  Symbolic total = sym::zero;
  for (std::size_t k = 0; k < get_vec().size(); ++k) {
    const Symbolic inner = get_vec()[k]->diff(symbol);
    if (!sym::eq(*inner, *sym::zero)) total = sym::add(total, sym::mul(partial(k), inner));
  }
  return total;
}

Symbolic Call::partial(std::size_t k) const {
  const sym::vec_basic& x = get_vec();
  switch (callee_.kind) {
    case Callee::Kind::atan2:
      return sym::div(k == 0 ? x[1] : sym::neg(x[0]),
                      sym::add(sym::mul(x[0], x[0]), sym::mul(x[1], x[1])));
    case Callee::Kind::quotient:
      return sym::zero;
    case Callee::Kind::mod:
      return k == 0 ? Symbolic(sym::one) : sym::neg(call_of({Callee::Kind::quotient}, x));
    case Callee::Kind::function:
      break;
  }
  Callee raised = callee_;
  ++raised.orders.at(callee_.function->axes()[k]);
  return call_of(raised, x);
}

Symbolic call_of(const Callee& callee, const sym::vec_basic& arguments) {
  if (callee.function && callee.function->vanishes(callee.orders)) return sym::zero;
  const bool divides = callee.kind == Callee::Kind::quotient || callee.kind == Callee::Kind::mod;
  if (divides && sym::is_number_and_zero(*arguments[1])) {
    throw std::domain_error("this divides by zero");
  }
  const auto call = sym::make_rcp<const Call>(callee, arguments);
  if (!std::ranges::all_of(arguments, [](const Symbolic& x) { return sym::is_a_Number(*x); })) {
    return call;
  }
  return Expression(sym::eval_double(*call->eval(0))).tree().root;
}

const Call* as_call(const sym::Basic& tree) {
  return sym::is_a<sym::FunctionWrapper>(tree) ? static_cast<const Call*>(&tree) : nullptr;
}

std::vector<const Call*> calls_in(const Symbolic& tree) {
  sym::set_basic seen;
  std::vector<const Call*> found;
  collect_calls(tree, seen, found);
  return found;
}

double value_of(const Callee& callee, const std::vector<double>& arguments) {
  switch (callee.kind) {
    case Callee::Kind::atan2:
      return std::atan2(arguments[0] + 0.0, arguments[1] + 0.0);
    case Callee::Kind::quotient:
      return std::floor(arguments[0] / arguments[1]);
    case Callee::Kind::mod:
      return arguments[0] - arguments[1] * std::floor(arguments[0] / arguments[1]);
    case Callee::Kind::function:
      break;
  }
  std::vector<Tensor> columns(arguments.size());
  std::ranges::transform(arguments, columns.begin(),
                         [](double x) { return at::full({1}, x, at::kDouble); });
  return callee.function->values_on(columns, callee.orders).item<double>();
}

}  // namespace residua
