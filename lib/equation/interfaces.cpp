#include "equation/interfaces.hpp"

#include <symengine/subs.h>
#include <symengine/visitor.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "equation/call.hpp"
#include "equation/tables/table.hpp"

namespace residua {
namespace {

constexpr std::size_t most_pieces = 64;

using LinearTerms = std::map<Symbolic, double, sym::RCPBasicKeyLess>;

/// Adds `scale` times a tree, with numbers multiplied into sums.
void collect_terms(const Symbolic& tree, double scale, LinearTerms& terms) {
  if (sym::is_a<sym::Add>(*tree)) {
    for (const Symbolic& term : tree->get_args()) collect_terms(term, scale, terms);
    return;
  }
  sym::RCP<const sym::Number> coefficient;
  Symbolic rest;
  sym::Add::as_coef_term(tree, sym::outArg(coefficient), sym::outArg(rest));
  scale *= sym::eval_double(*coefficient);
  if (sym::is_a<sym::Add>(*rest)) return collect_terms(rest, scale, terms);
  terms[rest] += scale;
  if (terms[rest] == 0) terms.erase(rest);
}

/// The sign of c if a = c b, and otherwise 0.
int sign_of_ratio(const Symbolic& a, const Symbolic& b) {
  LinearTerms first;
  LinearTerms second;
  collect_terms(a, 1, first);
  collect_terms(b, 1, second);
  if (first.empty() || first.size() != second.size()) return 0;
  const double ratio = first.begin()->second / second.begin()->second;
  const auto agree = [&](const auto& p, const auto& q) {
    return sym::eq(*p.first, *q.first) &&
           std::abs(p.second - ratio * q.second) <= 1e-13 * std::abs(p.second);
  };
  if (!std::ranges::equal(first, second, agree)) return 0;
  return ratio > 0 ? 1 : -1;
}

Expression part_of(const Symbolic& tree) { return {{tree}, 1}; }

/// The pieces are {p, a < b} and {q, true}. This is a - b.
Symbolic tested_difference(const Symbolic& branch) {
  const sym::vec_basic compared =
      sym::down_cast<const sym::Piecewise&>(*branch).get_vec()[0].second->get_args();
  return sym::sub(compared[0], compared[1]);
}

Symbolic piece_of(const Symbolic& branch, bool holds) {
  return sym::down_cast<const sym::Piecewise&>(*branch).get_vec()[holds ? 0 : 1].first;
}

/// The branches of a tree that lie within no other.
void collect_outer_branches(const Symbolic& tree, sym::set_basic& seen, sym::vec_basic& found) {
  if (!seen.insert(tree).second) return;
  if (sym::is_a<sym::Piecewise>(*tree)) return found.push_back(tree);
  sym::vec_basic parts = tree->get_args();
  std::ranges::sort(parts, sym::RCPBasicKeyLess());
  for (const Symbolic& part : parts) collect_outer_branches(part, seen, found);
}

sym::vec_basic outer_branches(const Symbolic& tree) {
  sym::set_basic seen;
  sym::vec_basic found;
  collect_outer_branches(tree, seen, found);
  return found;
}

/// Adds the functions without branches that a tree can be. False if they are too many.
bool collect_pieces(const Symbolic& tree, sym::set_basic& seen, sym::vec_basic& pieces) {
  if (!seen.insert(tree).second) return true;
  const sym::vec_basic branches = outer_branches(tree);
  if (branches.empty()) pieces.push_back(tree);
  if (pieces.size() > most_pieces || seen.size() > 8 * most_pieces) return false;
  return branches.empty() || std::ranges::all_of(std::array{true, false}, [&](bool holds) {
           return collect_pieces(sym::xreplace(tree, {{branches[0], piece_of(branches[0], holds)}}),
                                 seen, pieces);
         });
}

bool is_whole_power(const Symbolic& tree) {
  return sym::is_a<sym::Pow>(*tree) && sym::is_a<sym::Integer>(*tree->get_args()[1]);
}

bool is_even_power(const Symbolic& power) {
  return std::fmod(sym::eval_double(*power->get_args()[1]), 2) == 0;
}

/// Whether a tree jumps without a branch, and so has no zeros where its sign changes.
bool has_hidden_jumps(const Symbolic& tree) {
  return std::ranges::any_of(calls_in(tree), [](const Call* call) {
    const Callee& callee = call->callee();
    if (!callee.function) return callee.kind != Callee::Kind::atan2;
    const auto* table = dynamic_cast<const Table*>(callee.function.get());
    return table && std::ranges::any_of(table->axes(), [&](int axis) {
             return table->jumps_along(axis, callee.orders);
           });
  });
}

class LevelSetFinder {
 public:
  void search(const Expression& expression) {
    search(expression.tree().root);
    if (!expression.has_divergences()) return;
    const FluxForm form = expression.flux_form();
    search(form.rest);
    for (const Divergence& term : form.divergences) {
      search(term.factor);
      search(term.flux);
    }
  }

  const std::vector<Expression>& found() const { return found_; }

 private:
  void search(const Symbolic& tree) {
    for (const Symbolic& branch : outer_branches(tree)) {
      if (!searched_.insert(branch).second) continue;
      const Symbolic difference = tested_difference(branch);
      search(difference);
      if (part_of(difference).derivatives().empty()) {
        sym::set_basic seen;
        sym::vec_basic pieces;
        if (!collect_pieces(difference, seen, pieces)) pieces = {difference};
        for (const Symbolic& piece : pieces) add(piece);
      }
      search(piece_of(branch, true));
      search(piece_of(branch, false));
    }
  }

  void add(const Symbolic& level) {
    if (!part_of(level).names_coordinates() || has_hidden_jumps(level)) return;
    if (sym::is_a<sym::Mul>(*level)) {
      for (const Symbolic& factor : level->get_args()) add(factor);
    } else if (is_whole_power(level)) {
      if (!is_even_power(level)) add(level->get_args()[0]);
    } else if (std::ranges::all_of(found_, [&](const Expression& other) {
                 return sign_of_ratio(level, other.tree().root) == 0;
               })) {
      found_.push_back(part_of(level));
    }
  }

  sym::set_basic searched_;
  std::vector<Expression> found_;
};

/// Takes the branches that the signs of some level sets decide.
class SideChoice {
 public:
  SideChoice(const std::vector<Expression>& levels, const std::vector<int>& signs)
      : levels_(levels), signs_(signs) {}

  Expression operator()(const Expression& expression) {
    Expression plain({chosen(expression.tree().root)}, expression.size());
    if (!expression.has_divergences()) return plain;
    FluxForm form = expression.flux_form();
    form.rest = (*this)(form.rest);
    for (Divergence& term : form.divergences) {
      term.factor = (*this)(term.factor);
      term.flux = (*this)(term.flux);
    }
    return plain.written_as(std::move(form));
  }

 private:
  Symbolic chosen(const Symbolic& tree) {
    const sym::vec_basic branches = outer_branches(tree);
    for (const Symbolic& branch : branches) {
      if (done_.contains(branch)) continue;
      const Symbolic taken = decided(branch);
      done_[branch] = taken;
    }
    return branches.empty() ? tree : sym::xreplace(tree, done_);
  }

  Symbolic decided(const Symbolic& branch) {
    const Symbolic difference = tested_difference(branch);
    const int stated = stated_sign(difference);
    const Symbolic tested =
        stated != 0 ? Expression(stated).tree().root : with_signs(chosen(difference));
    if (sym::is_a_Number(*tested)) return chosen(piece_of(branch, sym::eval_double(*tested) < 0));
    return where_less(part_of(tested), 0, part_of(chosen(piece_of(branch, true))),
                      part_of(chosen(piece_of(branch, false))))
        .tree()
        .root;
  }

  int stated_sign(const Symbolic& tree) const {
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      if (const int ratio = sign_of_ratio(tree, levels_[k].tree().root))
        return ratio * signs_.at(k);
    }
    return 0;
  }

  /// Something of a tree's sign, in which each factor whose sign is known is 1 or -1.
  Symbolic with_signs(const Symbolic& tree) const {
    if (const int sign = stated_sign(tree)) return Expression(sign).tree().root;
    if (is_whole_power(tree) && part_of(tree).derivatives().empty()) {
      return is_even_power(tree) ? Symbolic(sym::one) : with_signs(tree->get_args()[0]);
    }
    if (!sym::is_a<sym::Mul>(*tree)) return tree;
    sym::vec_basic factors = tree->get_args();
    for (Symbolic& factor : factors) factor = with_signs(factor);
    return sym::mul(factors);
  }

  const std::vector<Expression>& levels_;
  const std::vector<int>& signs_;
  sym::map_basic_basic done_;
};

}  // namespace

std::vector<Expression> level_sets(const Expression& expression) {
  LevelSetFinder finder;
  finder.search(expression);
  return finder.found();
}

std::vector<Expression> level_sets(const Problem& problem) {
  LevelSetFinder finder;
  for (const Family& family : problem.families) {
    if (family.role == Role::equation) finder.search(family.residual);
  }
  return finder.found();
}

Expression on_sides(const Expression& expression, const std::vector<Expression>& levels,
                    const std::vector<int>& signs) {
  return SideChoice(levels, signs)(expression);
}

std::vector<Divergence> divergences_in(const Expression& expression) {
  std::vector<Divergence> found;
  for (const Divergence& term : expression.flux_form().divergences) {
    found.push_back(term);
    std::ranges::move(divergences_in(term.flux), std::back_inserter(found));
  }
  return found;
}

std::vector<Expression> with_flux_parts(const Expression& expression) {
  std::vector<Expression> parts{expression};
  for (const Divergence& term : expression.flux_form().divergences) {
    for (const Expression& part : with_flux_parts(term.flux)) parts.push_back(term.factor * part);
  }
  return parts;
}

std::vector<Expression> branch_conditions(const Expression& expression) {
  std::vector<Expression> conditions;
  for (const Symbolic& branch : sym::atoms<sym::Piecewise>(*expression.tree().root)) {
    conditions.push_back(part_of(tested_difference(branch)));
  }
  return conditions;
}

std::vector<std::pair<Expression, double>> linear_terms(const Expression& expression) {
  LinearTerms terms;
  collect_terms(expression.tree().root, 1, terms);
  std::vector<std::pair<Expression, double>> found;
  found.reserve(terms.size());
  for (const auto& [term, coefficient] : terms) found.emplace_back(part_of(term), coefficient);
  return found;
}

bool are_same(const Expression& a, const Expression& b) {
  const auto agree = [](const Divergence& p, const Divergence& q) {
    return p.axis == q.axis && are_same(p.factor, q.factor) && are_same(p.flux, q.flux);
  };
  return sym::eq(*a.tree().root, *b.tree().root) &&
         std::ranges::equal(a.flux_form().divergences, b.flux_form().divergences, agree);
}

Expression shifted_along(const Expression& expression, int axis, double distance) {
  const Expression x = Expression::coordinate(axis);
  return {{sym::xreplace(expression.tree().root, {{x.tree().root, (x + distance).tree().root}})},
          expression.size()};
}

std::vector<std::shared_ptr<const CoordinateFunction>> functions_named(
    const Expression& expression) {
  std::vector<std::shared_ptr<const CoordinateFunction>> functions;
  for (const Expression& part : with_flux_parts(expression)) {
    for (const Call* call : calls_in(part.tree().root)) {
      const auto& function = call->callee().function;
      if (function && std::ranges::count(functions, function) == 0) functions.push_back(function);
    }
  }
  return functions;
}

std::vector<int> axes_named(const Expression& expression) {
  std::vector<int> axes;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (sym::has_symbol(*expression.tree().root, *Expression::coordinate(axis).tree().root)) {
      axes.push_back(axis);
    }
  }
  return axes;
}

}  // namespace residua
