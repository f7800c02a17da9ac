#pragma once
// What a user asks of a solution, read from text.

#include <map>
#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "equation/scope.hpp"

namespace residua {

/// A function of a solution, with learned parameters at their values.
struct Quantity {
  std::string name{};
  Expression expression{};
};

/// One over the domain, or over some sides, whose normals its expression may name.
struct Integral {
  std::string name{};
  Expression expression{};
  std::vector<Side> sides{};
  std::string place{};  ///< "the domain", "the side x_min" or "the region core".
};

/// By name, the values at which some axes are held, in rising order.
using Slices = std::map<std::string, std::vector<double>>;

/// Reads expressions in a problem's own names. The name of an equation or a condition stands for
/// its residual, and that of a quantity may be used in later ones. All errors are InputError,
/// placed at `flag`.
class QuantityReader {
 public:
  /// `problem`, which must outlive it, is that of the settings.
  QuantityReader(const Value& settings, const Problem& problem, Parameters learned = {});

  /// "[NAME=]EXPRESSION[@SIDE,...]". Without a name, the text is the name. Normals are those of the
  /// nearest of these sides, or of any side.
  Quantity quantity(const std::string& text, const std::string& flag);
  /// A family's residual, under its name.
  Quantity residual(const Family& family) const;
  /// The fields, and then those quantities, under distinct names that suit a file.
  std::vector<Quantity> columns(const std::vector<std::string>& texts, const std::string& flag);

  /// "[NAME=]EXPRESSION[@PLACE]" each, where a place is a list of sides, `boundary`, a region, or
  /// `inside(REGION)` where a side has the same name.
  std::vector<Integral> integrals(const std::vector<std::string>& texts, const std::string& flag);

  /// "SIDE,...", or `boundary` for all.
  std::vector<Side> sides(const std::string& text, const std::string& flag) const;
  /// "VALUE,...", each a constant such as pi/2.
  std::vector<double> numbers(const std::string& text, const std::string& flag);
  /// "AXIS=VALUE,..." each, within these axes.
  Slices slices(const std::vector<std::string>& texts, const std::vector<Axis>& axes,
                const std::string& flag);

 private:
  Expression parse(const std::string& text, const std::string& flag);
  Expression with_learned(const Expression& expression, const std::string& flag) const;
  Integral integral(const std::string& text, const std::string& flag);

  const Problem& problem_;
  Parameters learned_;
  Scope scope_;
};

/// Each field under its own name.
std::vector<Quantity> field_quantities(const Problem& problem);
std::vector<Expression> expressions_of(const std::vector<Quantity>& quantities);

/// The parts of a text between those separators that stand outside brackets, without outer spaces.
std::vector<std::string> split_outside_brackets(const std::string& text, char separator);

}  // namespace residua
