#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/settings.hpp"

namespace residua {

/// `--name VALUE`, or the switch `--name` where `value` is empty.
struct Flag {
  std::string name{};
  std::string value{};
  std::string help{};
  bool required = false;
  bool repeatable = false;
  /// The key of the setting that this flag overrides, if any: "train.steps".
  std::string setting{};
};

class CommandLine;

/// One command of the program. `run` returns the exit code.
struct Command {
  std::string name{};
  std::string summary{};
  /// What the positional argument is called: "PROBLEM", or "DIR..." if there may be several.
  std::string operand{};
  std::vector<Flag> flags{};
  std::string example{};
  /// Whether words with one dash, such as `-ts_monitor`, go to PETSc.
  bool uses_petsc = false;
  int (*run)(const CommandLine&) = nullptr;
};

/// The text of `residua COMMAND --help`.
std::string help(const Command& command);

/// The words after a command's name, checked against its flags. All errors are InputError.
class CommandLine {
 public:
  CommandLine(const Command& command, const std::vector<std::string>& words);

  const std::string& operand() const { return operands_.front(); }
  const std::vector<std::string>& operands() const { return operands_; }
  bool has(const std::string& flag) const { return values_.contains(flag); }
  std::string text(const std::string& flag, const std::string& fallback = "") const;
  /// Every value of a repeatable flag, in order.
  std::vector<std::string> texts(const std::string& flag) const;
  std::string choice(const std::string& flag, const std::string& fallback,
                     const std::vector<std::string>& options) const;
  std::int64_t integer(const std::string& flag, std::int64_t fallback, Range range = {}) const;

  /// The settings given by every `--set`, and over them by the flags that name a setting.
  const Value& overrides() const { return overrides_; }
  const std::vector<std::string>& petsc_options() const { return petsc_options_; }

 private:
  Settings as_settings(const std::string& flag) const;

  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>> values_;
  Value overrides_ = Value::Table{};
  std::vector<std::string> petsc_options_;
};

}  // namespace residua
