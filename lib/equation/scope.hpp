#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/settings.hpp"
#include "equation/expression.hpp"
#include "equation/learned.hpp"
#include "equation/problem.hpp"

namespace residua {

/// The names that a problem's expressions may use: axes, fields and their derivatives, parameters
/// and definitions. All errors are InputError, placed in the settings.
class Scope {
 public:
  /// Reads and checks `fields`, [parameters], [tables] and [define], whose entries may use one
  /// another in any order. A parameter written in terms of others follows them, as a definition
  /// does, and so is not among `parameters()`.
  Scope(const Settings& root, std::vector<std::string> axes);

  const std::vector<std::string>& fields() const { return fields_; }
  const Parameters& parameters() const { return parameters_; }
  /// Those among them that are learned, and stand at their guesses, by name.
  const std::vector<LearnedParameter>& learned() const { return learned_; }
  /// The parameters with a range, by name. They are the coordinates after the domain's.
  const std::vector<Axis>& ranges() const { return ranges_; }

  /// Of the domain, or null for a plain box. It is read on first use, since it needs parameters.
  const std::shared_ptr<const Geometry>& geometry();

  /// The expression under `key`, written as a text or as a number.
  Expression expression(const Settings& table, const std::string& key);
  /// That which `written`, a part of what is under `key`, stands for.
  Expression parse(const Settings& table, const std::string& key, const Value& written);
  /// The number that `written`, which is under `key`, stands for.
  double constant(const Settings& table, const std::string& key, const Value& written);
  /// The expression under a field's name, with `net` standing for that field.
  Expression transform(const Settings& table, int field);

  /// Lets later expressions use a name, unless it has a meaning already.
  void add(const std::string& name, const Expression& expression);
  /// What a name stands for in an expression, if anything.
  std::optional<Expression> meaning(const std::string& name);
  /// The derivative that a name such as u or u_xx stands for, if any.
  std::optional<Derivative> derivative(const std::string& name) const;
  std::string name_of(const Derivative& derivative) const;

 private:
  void declare(const Settings& table, const std::string& key, const std::string& name);
  Expression parse_constant(const Settings& table, const std::string& key, const Value& written);
  Expression look_up(const std::string& name);
  std::optional<Expression> look_up_in_domain(const std::string& name);
  Expression look_up_suffixed(const std::string& name);
  Expression resolve(const Settings& table, const std::string& name);
  Expression read_table_named(const std::string& name);
  Expression read_parameter(const std::string& name);
  LearnedParameter read_learned(const std::string& name);

  Settings root_;
  std::optional<std::shared_ptr<const Geometry>> geometry_;
  std::vector<std::string> axes_;
  std::vector<std::string> fields_;
  Settings parameter_table_;
  Settings definition_table_;
  Settings file_tables_;
  Settings domain_table_;
  Parameters parameters_;
  std::vector<LearnedParameter> learned_;
  std::vector<Axis> ranges_;
  std::vector<std::string> declared_;
  std::map<std::string, Expression> resolved_;
  std::vector<std::string> resolving_;  ///< The chain of definitions being read, outermost first.
};

}  // namespace residua
