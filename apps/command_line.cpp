#include "apps/command_line.hpp"

#include <boost/program_options.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <format>

#include "io/toml.hpp"

namespace residua {
namespace {

namespace po = boost::program_options;

std::string synopsis(const Flag& flag) {
  return "--" + flag.name + (flag.value.empty() ? "" : " " + flag.value);
}

InputError misuse(const Command& command, std::string cause, std::string remedy = "") {
  if (remedy.empty()) remedy = "see `residua " + command.name + " --help`";
  return InputError({.cause = std::move(cause), .remedy = std::move(remedy)});
}

std::vector<std::string> flag_names(const Command& command) {
  std::vector<std::string> names = names_of(command.flags);
  for (std::string& name : names) name.insert(0, "--");
  return names;
}

/// Those whose value may start with a minus sign.
constexpr std::array<std::string_view, 6> signed_flags = {"--set", "--expr",        "--integrate",
                                                          "--cut", "--streamlines", "--field"};

bool has_one_dash(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1]));
}

/// Removes PETSc's options from `words`: each has one dash, and takes the next word as its value
/// unless that is an option too.
std::vector<std::string> take_petsc_options(const Command& command,
                                            std::vector<std::string>& words) {
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_our_value = i > 0 && std::ranges::count(signed_flags, words[i - 1]) > 0;
    if (!has_one_dash(words[i]) || is_our_value) {
      ours.push_back(words[i]);
      continue;
    }
    // PETSc's own names have a prefix, as in -ts_monitor; anything else is a slip.
    if (!command.uses_petsc || (words[i].find('_') == std::string::npos && words[i] != "-info")) {
      throw misuse(command, "unknown flag " + words[i],
                   suggest("-" + words[i], flag_names(command)));
    }
    theirs.push_back(words[i]);
    if (i + 1 < words.size() && !has_one_dash(words[i + 1]) && !words[i + 1].starts_with("--")) {
      theirs.push_back(words[++i]);
    }
  }
  words = ours;
  return theirs;
}

std::vector<po::option> parse(const Command& command, const std::vector<std::string>& words) {
  po::options_description known;
  for (const Flag& flag : command.flags) {
    if (flag.value.empty()) {
      known.add_options()(flag.name.c_str(), "");
    } else {
      known.add_options()(flag.name.c_str(), po::value<std::string>(), "");
    }
  }
  // Abbreviations would stop working whenever a flag is added.
  const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(known).style(style).run().options;
  } catch (const po::unknown_option& failure) {
    const std::string name = failure.get_option_name();
    throw misuse(command, "unknown flag " + name, suggest(name, flag_names(command)));
  } catch (const po::error& failure) {
    throw misuse(command, failure.what());
  }
}

/// A flag's value as a setting, which remembers the flag as its origin.
Value as_value(const std::string& flag, const std::string& text) {
  Value value = parse_assignment("value=" + text).at("value");
  value.written_at({.file = "--" + flag});
  return value;
}

}  // namespace

std::string help(const Command& command) {
  std::string usage = "usage: residua " + command.name + " " + command.operand;
  std::string flags;
  for (const Flag& flag : command.flags) {
    if (flag.required) usage += " " + synopsis(flag);
    flags += std::format("  {:<22} {}\n", synopsis(flag), flag.help);
  }
  if (command.uses_petsc) flags += "\nPETSc's options, such as -ts_monitor, may follow.\n";
  return std::format("{} [FLAG...]\n\n{}\n\n{}\nexample: {}\n", usage, command.summary, flags,
                     command.example);
}

CommandLine::CommandLine(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> ours = words;
  petsc_options_ = take_petsc_options(command, ours);
  for (const po::option& option : parse(command, ours)) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.position_key > 0 && !command.operand.ends_with("...")) {
      throw misuse(command, "unexpected argument `" + value + "`");
    }
    if (option.position_key >= 0) {
      operands_.push_back(value);
    } else {
      values_[option.string_key].push_back(value);
    }
  }
  if (operands_.empty() || std::ranges::count(operands_, "") > 0) {
    throw misuse(command, command.operand.substr(0, command.operand.find("...")) + " is missing");
  }

  if (has("set")) {
    for (const std::string& text : values_.at("set")) overrides_.merge(parse_assignment(text));
  }
  for (const Flag& flag : command.flags) {
    if (!has(flag.name)) {
      if (flag.required) throw misuse(command, synopsis(flag) + " is missing");
      continue;
    }
    if (!flag.repeatable && values_.at(flag.name).size() > 1) {
      throw misuse(command, "--" + flag.name + " is given twice", "keep one");
    }
    if (flag.setting.empty()) continue;
    overrides_.set(flag.setting,
                   as_value(flag.name, flag.value.empty() ? "true" : text(flag.name)));
  }
}

std::string CommandLine::text(const std::string& flag, const std::string& fallback) const {
  return has(flag) ? values_.at(flag).back() : fallback;
}

std::vector<std::string> CommandLine::texts(const std::string& flag) const {
  return has(flag) ? values_.at(flag) : std::vector<std::string>();
}

Settings CommandLine::as_settings(const std::string& flag) const {
  Value table;
  if (has(flag)) table["--" + flag] = as_value(flag, text(flag)).written_at({});
  return Settings(table);
}

std::string CommandLine::choice(const std::string& flag, const std::string& fallback,
                                const std::vector<std::string>& options) const {
  return as_settings(flag).choice("--" + flag, fallback, options);
}

std::int64_t CommandLine::integer(const std::string& flag, std::int64_t fallback,
                                  Range range) const {
  return as_settings(flag).integer("--" + flag, fallback, range);
}

}  // namespace residua
