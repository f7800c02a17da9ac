#include "core/settings.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>

#include "core/unknown_names.hpp"

namespace residua {

struct Settings::Node {
  /// What became of one key that a reader asked for.
  struct Reading {
    std::string key;
    Value value{};                                ///< Null if there is nothing to record.
    std::vector<std::shared_ptr<Node>> nested{};  ///< Where the key holds a table, or several.
    bool is_list = false;
    bool left_out = false;
  };

  Value given;
  std::string path;  ///< Ends in '.', unless empty.
  std::vector<Reading> readings{};

  Reading& reading(std::string_view key) {
    const auto found = std::ranges::find(readings, key, &Reading::key);
    return found != readings.end() ? *found : readings.emplace_back(std::string(key));
  }
};

namespace {

std::string describe(Range range) {
  std::vector<std::string> bounds;
  if (std::isfinite(range.min)) {
    bounds.push_back(
        std::format(" {} {}", range.excludes_min ? "above" : "of at least", range.min));
  }
  if (std::isfinite(range.max)) {
    bounds.push_back(std::format(" {} {}", range.excludes_max ? "below" : "at most", range.max));
  }
  return join(bounds, " and");
}

bool contains(Range range, double x) {
  return std::isfinite(x) && (range.excludes_min ? x > range.min : x >= range.min) &&
         (range.excludes_max ? x < range.max : x <= range.max);
}

std::string found_instead(const Value& value) {
  return value.is<std::string>() ? "found the text \"" + value.as<std::string>() + "\""
                                 : "found " + describe(value);
}

Value::Array as_list(const Value& value) {
  return value.is<Value::Array>() ? value.as<Value::Array>() : Value::Array{value};
}

}  // namespace

Settings::Settings(Value given) : node_(std::make_shared<Node>(std::move(given), "")) {}

Settings::Settings(std::shared_ptr<Node> node) : node_(std::move(node)) {}

const Value* Settings::given(std::string_view key) const {
  if (!node_->given.is<Value::Table>()) return nullptr;
  for (const auto& [name, value] : node_->given.as<Value::Table>()) {
    if (name == key) return &value;
  }
  return nullptr;
}

bool Settings::has(std::string_view key) const { return given(key) != nullptr; }

std::vector<std::string> Settings::keys() const {
  std::vector<std::string> names;
  if (node_->given.is<Value::Table>()) {
    for (const auto& entry : node_->given.as<Value::Table>()) names.push_back(entry.first);
  }
  return names;
}

double Settings::checked_number(std::string_view key, const Value& value, Range range) const {
  if (!value.is_number() || !contains(range, value.number())) {
    throw error(key, found_instead(value), "write a number" + describe(range));
  }
  return value.number();
}

std::int64_t Settings::checked_integer(std::string_view key, const Value& value,
                                       Range range) const {
  // 1e5 is a whole number too.
  const bool whole =
      value.is<std::int64_t>() || (value.is<double>() && std::abs(value.number()) < 0x1p53 &&
                                   value.number() == std::trunc(value.number()));
  if (!whole || !contains(range, value.number())) {
    throw error(key, found_instead(value), "write a whole number" + describe(range));
  }
  return value.is<double>() ? static_cast<std::int64_t>(value.number()) : value.as<std::int64_t>();
}

std::string Settings::checked_text(std::string_view key, const Value& value) const {
  if (!value.is<std::string>()) throw error(key, found_instead(value), "write a text in quotes");
  return value.as<std::string>();
}

double Settings::number(std::string_view key, double fallback, Range range) const {
  const double result = has(key) ? checked_number(key, *given(key), range) : fallback;
  record(key, result);
  return result;
}

std::int64_t Settings::integer(std::string_view key, std::int64_t fallback, Range range) const {
  const std::int64_t result = has(key) ? checked_integer(key, *given(key), range) : fallback;
  record(key, result);
  return result;
}

bool Settings::flag(std::string_view key, bool fallback) const {
  const Value* value = given(key);
  if (value && !value->is<bool>()) throw error(key, found_instead(*value), "write true or false");
  const bool result = value ? value->as<bool>() : fallback;
  record(key, result);
  return result;
}

std::string Settings::text(std::string_view key, const std::string& fallback) const {
  std::string result = has(key) ? checked_text(key, *given(key)) : fallback;
  record(key, result);
  return result;
}

std::string Settings::choice(std::string_view key, const std::string& fallback,
                             const std::vector<std::string>& options) const {
  const std::string written = text(key, fallback);
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  for (const std::string& option : options) {
    if (std::ranges::equal(option, written, {}, lower, lower)) {
      record(key, option);
      return option;
    }
  }
  throw UnknownChoice(error(key, "`" + written + "` is not known", suggest(written, options)));
}

std::vector<std::string> Settings::texts(std::string_view key,
                                         const std::vector<std::string>& fallback) const {
  std::vector<std::string> result = fallback;
  if (has(key)) {
    result.clear();
    for (const Value& item : as_list(*given(key))) result.push_back(checked_text(key, item));
  }
  record(key, Value::array_of(result));
  return result;
}

std::vector<std::int64_t> Settings::integers(std::string_view key,
                                             const std::vector<std::int64_t>& fallback,
                                             Range range) const {
  std::vector<std::int64_t> result = fallback;
  if (has(key)) {
    result.clear();
    for (const Value& item : as_list(*given(key))) {
      result.push_back(checked_integer(key, item, range));
    }
  }
  record(key, Value::array_of(result));
  return result;
}

const Value* Settings::raw(std::string_view key) const {
  const Value* value = given(key);
  record(key, value ? *value : Value());
  return value;
}

void Settings::record(std::string_view key, Value value) const {
  node_->reading(key).value = std::move(value);
}

Settings Settings::table(std::string_view key) const {
  const Value* value = given(key);
  const std::string path = node_->path + std::string(key);
  if (value && !value->is<Value::Table>()) {
    throw error(key, found_instead(*value), "write a table, headed [" + path + "]");
  }
  auto& nested = node_->reading(key).nested;
  if (nested.empty()) {
    const Value absent = Value().written_at({.file = node_->given.origin().file});
    nested.push_back(std::make_shared<Node>(value ? *value : absent, path + "."));
  }
  return Settings(nested.front());
}

std::vector<Settings> Settings::tables(std::string_view key) const {
  Node::Reading& reading = node_->reading(key);
  if (!reading.is_list && has(key)) {
    const std::string path = node_->path + std::string(key);
    for (const Value& item : as_list(*given(key))) {
      if (!item.is<Value::Table>()) {
        throw error(key, found_instead(item), "write tables, each headed [[" + path + "]]");
      }
      reading.nested.push_back(std::make_shared<Node>(item, path + "."));
    }
  }
  reading.is_list = true;
  std::vector<Settings> views;
  views.reserve(reading.nested.size());
  for (const auto& node : reading.nested) views.push_back(Settings(node));
  return views;
}

void Settings::leave_out(std::string_view key) const { node_->reading(key).left_out = true; }

InputError Settings::error(std::string_view key, std::string cause, std::string remedy) const {
  const Origin& origin = has(key) ? given(key)->origin() : node_->given.origin();
  std::string path = node_->path + std::string(key);
  if (path.ends_with('.')) path.pop_back();
  return InputError({.file = origin.file,
                     .place = describe_place(origin, path),
                     .cause = std::move(cause),
                     .remedy = std::move(remedy)});
}

void Settings::refuse_unread() const {
  std::vector<std::string> known;
  known.reserve(node_->readings.size());
  for (const auto& reading : node_->readings) known.push_back(reading.key);
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) {
      throw UnknownKey(error(key, "unknown key", suggest(key, known)));
    }
  }
  for (const auto& reading : node_->readings) {
    for (const auto& node : reading.nested) Settings(node).refuse_unread();
  }
}

Value Settings::resolved() const {
  Value result = Value::Table{};
  for (const auto& reading : node_->readings) {
    if (reading.left_out) continue;
    Value::Array nested;
    for (const auto& node : reading.nested) nested.push_back(Settings(node).resolved());
    if (!reading.value.is_null()) {
      result[reading.key] = reading.value;
    } else if (reading.is_list && !nested.empty()) {
      result[reading.key] = nested;
    } else if (!nested.empty() && !nested.front().as<Value::Table>().empty()) {
      result[reading.key] = nested.front();
    }
  }
  return result;
}

std::string describe_place(const Origin& origin, std::string_view key) {
  std::vector<std::string> parts;
  if (origin.line > 0)
    parts.push_back(std::format("line {}, column {}", origin.line, origin.column));
  if (!key.empty()) parts.push_back(std::format("`{}`", key));
  return join(parts);
}

}  // namespace residua
