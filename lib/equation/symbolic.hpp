#pragma once
// What Expression, Program and the printer share. Only they include it, which keeps SymEngine out
// of the rest of the build.

#include <symengine/add.h>
#include <symengine/basic.h>
#include <symengine/constants.h>
#include <symengine/eval_double.h>
#include <symengine/functions.h>
#include <symengine/logic.h>
#include <symengine/mul.h>
#include <symengine/pow.h>
#include <symengine/real_double.h>
#include <symengine/symbol.h>

#include <functional>
#include <map>
#include <string>
#include <variant>

#include "equation/expression.hpp"

namespace residua {

namespace sym = SymEngine;
using Symbolic = sym::RCP<const sym::Basic>;

struct Expression::Tree {
  Symbolic root;
};

/// What a symbol stands for: a coordinate by its axis, a derivative, or a parameter by its name.
using Meaning = std::variant<int, Derivative, std::string>;
Meaning meaning_of(const sym::Basic& symbol);

using Replacements = std::map<Symbolic, Expression, sym::RCPBasicKeyLess>;
using BranchMaker = std::function<decltype(where_less)>;

/// With these subtrees replaced, and each branch made anew. It has no flux form.
Expression replaced(const Expression& expression, const Replacements& replacements,
                    const BranchMaker& make_branch = where_less);

/// Returns its argument, or throws std::domain_error if that is infinite or NaN.
double require_finite(double number);

}  // namespace residua
