#include "io/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "core/settings.hpp"
#include "io/file_format.hpp"

namespace residua {
namespace {

constexpr int settings_format_version = 1;

bool is_flag(const std::string& file) { return file.starts_with("--"); }

Origin origin_of(const toml::source_region& source, const std::string& file) {
  if (is_flag(file)) return {.file = file};
  return {.file = file,
          .line = static_cast<int>(source.begin.line),
          .column = static_cast<int>(source.begin.column)};
}

Value convert(const toml::node& node, const std::string& file);

/// toml++ sorts keys by name, but the order written matters: it numbers the equations.
Value::Table in_written_order(const toml::table& table, const std::string& file) {
  std::vector<const toml::key*> keys;
  for (const auto& [key, node] : table) keys.push_back(&key);
  std::ranges::sort(keys, {}, [](const toml::key* key) {
    return std::pair(key->source().begin.line, key->source().begin.column);
  });
  Value::Table entries;
  for (const toml::key* key : keys) entries.emplace_back(key->str(), convert(table.at(*key), file));
  return entries;
}

Value convert(const toml::node& node, const std::string& file) {
  const Origin origin = origin_of(node.source(), file);
  Value value;
  if (const auto* table = node.as_table()) {
    value = in_written_order(*table, file);
  } else if (const auto* array = node.as_array()) {
    Value::Array items;
    for (const toml::node& item : *array) items.push_back(convert(item, file));
    value = std::move(items);
  } else if (const auto* text = node.as_string()) {
    value = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value = integer->get();
  } else if (const auto* number = node.as_floating_point()) {
    value = number->get();
  } else if (const auto* flag = node.as_boolean()) {
    value = flag->get();
  } else {
    throw InputError({.file = file,
                      .place = describe_place(origin, ""),
                      .cause = "no setting is a date or a time",
                      .remedy = "write a number, or a text in quotes"});
  }
  value.written_at(origin);
  return value;
}

/// A comma between digits, which outside a list, table or text can only be meant as part of a
/// number.
bool has_decimal_comma(std::string_view line) {
  line = line.substr(0, line.find_first_of("[{\"'#", line.find('=')));
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const std::size_t comma = line.find(',', line.find('='));
  return comma != line.npos && comma + 1 < line.size() && is_digit(line[comma - 1]) &&
         is_digit(line[comma + 1]);
}

/// Word processors and old editors cause most syntax errors that are hard to see.
std::string syntax_remedy(std::string_view text, const toml::parse_error& failure) {
  if (failure.description().find("utf-8") != std::string_view::npos) {
    return "save the file as UTF-8";
  }
  for (toml::source_index line = 1; line < failure.source().begin.line; ++line) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  text = text.substr(0, text.find('\n'));
  const auto holds = [&](std::string_view part) { return text.find(part) != text.npos; };
  if (text.find('\r') < text.size() - 1) return "save the file with Unix or Windows line ends";
  if (holds("\u201C") || holds("\u201D") || holds("\u2018")) return "use straight quotes: \"";
  if (holds("\u2212") || holds("\u2013")) return "use the plain minus sign: -";
  if (holds("\u00A0")) return "replace the no-break spaces on this line by plain ones";
  if (holds("\u200B")) return "retype this line: it has an invisible character";
  if (text.starts_with("```")) return "remove the lines of backticks that came with the text";
  if (has_decimal_comma(text))
    return "write a decimal point, as in 0.5, and no thousands separator";
  if (holds(";")) return "separate a list's items by commas, and begin a comment with #";
  if (holds("\\")) return "put a text with backslashes in single quotes, or use / in paths";
  return "write TOML: key = 1.5, key = \"text\", key = [1, 2] or [table]";
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& file) {
  try {
    return convert(toml::parse(text), file).written_at({.file = file});
  } catch (const toml::parse_error& failure) {
    throw InputError({.file = file,
                      .place = describe_place(origin_of(failure.source(), file), ""),
                      .cause = std::string(failure.description()),
                      .remedy = syntax_remedy(text, failure)});
  }
}

Value at_scale(Value value, const std::string& scale) {
  const Settings file(value);
  if (file.integer("format_version", 1, {.min = 1}) > settings_format_version) {
    throw file.error("format_version", "the file is for a newer residua", "upgrade residua");
  }
  const Settings by_scale = file.table("scale");
  for (const std::string& name : by_scale.keys()) {
    if (std::ranges::find(scales, name) == scales.end()) {
      throw by_scale.error(name, "unknown scale", suggest(name, scales));
    }
    by_scale.table(name);
  }
  if (const Value* chosen = by_scale.raw(scale)) value.merge(*chosen);
  value.erase("scale");
  value.erase("format_version");
  return value;
}

Value read_settings_file(const Path& path, const std::string& scale) {
  const std::string text =
      read_user_text(path, "plain text in UTF-8", "name a problem or study, saved as TOML");
  return at_scale(parse_toml(text, path), scale);
}

Value parse_assignment(const std::string& assignment) {
  const std::string flag = "--set " + assignment;
  const auto equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError({.file = flag,
                      .cause = "this is not key=value",
                      .remedy = "write, for example, --set model.width=128"});
  }
  try {
    return parse_toml(assignment, flag);
  } catch (const InputError&) {
    return parse_toml(assignment.substr(0, equals) + "='''" + assignment.substr(equals + 1) + "'''",
                      flag);
  }
}

Path path_in(const Value& value) {
  const std::string& holder = value.origin().file;
  const Path folder = is_flag(holder) ? Path() : Path(holder).parent_path();
  return (folder / value.as<std::string>()).lexically_normal();
}

}  // namespace residua
