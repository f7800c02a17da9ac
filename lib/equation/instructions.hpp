#pragma once
// Expressions as a list of elementwise operations, with common subexpressions shared.

#include <memory>
#include <vector>

#include "equation/expression.hpp"

namespace residua {

/// Of the operands a, b, p and q, and the number c.
enum class Operation {
  constant,    ///< c
  coordinate,  ///< That of the axis c.
  scale,       ///< a c
  shift,       ///< a + c
  add,         ///< a + c b
  multiply,    ///< a b
  reciprocal,  ///< 1 / a
  raise,       ///< a^c
  power,       ///< a^b
  select,      ///< a < b ? p : q
  call,        ///< The function of a.
  atan2,       ///< The angle of the point (b, a).
  quotient,    ///< floor(a / b)
  look_up      ///< A derivative of the source, with one operand for each of its axes.
};

enum class Elementary { exp, log, sin, cos, tan, sinh, cosh, tanh, atan, erf };

double value_of(Elementary function, double x);

struct Instruction {
  Operation operation = Operation::constant;
  std::vector<std::size_t> operands{};  ///< Registers.
  double number = 0;
  Elementary function = Elementary::exp;
  std::shared_ptr<const CoordinateFunction> source{};
  MultiIndex orders{};
};

/// The inputs fill the first registers, and each step one more.
struct Instructions {
  std::vector<Instruction> steps{};
  std::vector<std::size_t> outputs{};  ///< Registers.
};

/// Any derivative that is not among the inputs is taken as zero. The order of the steps depends on
/// the expressions alone. Throws std::domain_error if, with these parameters, a constant part is
/// not a finite number.
Instructions instructions_for(const std::vector<Expression>& outputs,
                              const std::vector<Derivative>& inputs, const Parameters& parameters);

}  // namespace residua
