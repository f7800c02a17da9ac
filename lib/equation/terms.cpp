#include "equation/terms.hpp"

#include <symengine/visitor.h>

#include <algorithm>

#include "equation/symbolic.hpp"

namespace residua {
namespace {

void collect_scaled_terms(const Expression& scale, const Expression& sum,
                          std::vector<ScaledTerm>& found) {
  for (const Expression& term : sum.terms()) {
    const Symbolic& tree = term.tree().root;
    Expression coefficient = scale;
    sym::vec_basic varying;
    for (const Symbolic& each :
         sym::is_a<sym::Mul>(*tree) ? tree->get_args() : sym::vec_basic{tree}) {
      if (const Expression factor({each}, term.size()); factor.is_constant()) {
        coefficient = coefficient * factor;
      } else {
        varying.push_back(each);
      }
    }
    const Expression part({sym::mul(varying)}, term.size());
    if (sym::is_a<sym::Add>(*part.tree().root)) {
      collect_scaled_terms(coefficient, part, found);
    } else if (!is_same(coefficient, 0)) {
      found.push_back({coefficient, part});
    }
  }
}

}  // namespace

std::vector<ScaledTerm> scaled_terms(const Expression& expression) {
  std::vector<ScaledTerm> found;
  collect_scaled_terms(1, expression, found);
  return found;
}

bool is_same(const Expression& a, const Expression& b) {
  return sym::eq(*a.tree().root, *b.tree().root);
}

std::vector<int> coordinates_named(const Expression& expression) {
  std::vector<int> named;
  for (const Symbolic& symbol : sym::free_symbols(*expression.tree().root)) {
    const Meaning meaning = meaning_of(*symbol);
    if (const int* axis = std::get_if<int>(&meaning)) named.push_back(*axis);
  }
  std::ranges::sort(named);
  return named;
}

}  // namespace residua
