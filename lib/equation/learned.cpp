#include "equation/learned.hpp"

#include <algorithm>
#include <cmath>

#include "equation/program.hpp"

namespace residua {
namespace {

Expression call(const char* function, const Expression& x) {
  return std::ranges::find(named_functions(), function, &NamedFunction::name)->apply({x});
}

}  // namespace

Expression LearnedParameter::value(const Expression& z) const {
  if (min && max) {
    const double odds = (*max - guess) / (guess - *min);
    return *min + (*max - *min) / (1 + odds * call("exp", 0 - z));
  }
  if (const std::optional<double> bound = min ? min : max) {
    return *bound + (guess - *bound) * call("exp", z);
  }
  return guess + (guess == 0 ? 1 : std::abs(guess)) * call("sinh", z);
}

double LearnedParameter::value_at(double z) const {
  const Tensor at_z = at::full({1, 1}, z, at::kDouble);
  return Program({value(Expression::coordinate(0))}, {})(at_z, {})[0].item<double>();
}

const LearnedParameter* learned_in(const Expression& expression,
                                   const std::vector<LearnedParameter>& learned) {
  if (learned.empty()) return nullptr;
  const std::vector<std::string> named = expression.parameters();
  const auto found = std::ranges::find_first_of(learned, named, {}, &LearnedParameter::name);
  return found == learned.end() ? nullptr : &*found;
}

}  // namespace residua
