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

/// Returns its argument, or throws std::domain_error if that is infinite or NaN.
double require_finite(double number);

}  // namespace residua
