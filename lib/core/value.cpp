#include "core/value.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "core/error.hpp"

namespace residua {
namespace {

/// "a.b.c" -> "a", "b.c".
std::pair<std::string_view, std::string_view> split_first(std::string_view path) {
  const auto dot = path.find('.');
  if (dot == std::string_view::npos) return {path, {}};
  return {path.substr(0, dot), path.substr(dot + 1)};
}

auto find_key(auto& table, std::string_view key) {
  return std::ranges::find(table, key, &Value::Table::value_type::first);
}

}  // namespace

Value::Value() = default;
Value::Value(bool flag) : data_(flag) {}
Value::Value(int integer) : data_(std::int64_t{integer}) {}
Value::Value(std::int64_t integer) : data_(integer) {}
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Array array) : data_(std::move(array)) {}
Value::Value(Table table) : data_(std::move(table)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

double Value::number() const {
  return is<double>() ? as<double>() : static_cast<double>(as<std::int64_t>());
}

const Value* Value::find(std::string_view path) const {
  if (!is<Table>()) return nullptr;
  const auto [key, rest] = split_first(path);
  const auto found = find_key(as<Table>(), key);
  if (found == as<Table>().end()) return nullptr;
  return rest.empty() ? &found->second : found->second.find(rest);
}

const Value& Value::at(std::string_view path) const {
  if (const Value* found = find(path)) return *found;
  throw std::out_of_range(std::format("there is no entry `{}`", path));
}

void Value::set(std::string_view path, Value value) {
  const auto [key, rest] = split_first(path);
  Value& entry = (*this)[key];
  if (rest.empty()) {
    entry = std::move(value);
    return;
  }
  if (entry.is_null()) entry.origin_ = value.origin_;
  entry.set(rest, std::move(value));
}

void Value::erase(std::string_view path) {
  if (!is<Table>()) return;
  auto& table = std::get<Table>(data_);
  const auto [key, rest] = split_first(path);
  const auto found = find_key(table, key);
  if (found == table.end()) return;
  if (rest.empty()) {
    table.erase(found);
  } else {
    found->second.erase(rest);
  }
}

Value& Value::operator[](std::string_view key) {
  if (!is<Table>()) data_ = Table{};
  auto& table = std::get<Table>(data_);
  const auto found = find_key(table, key);
  return found != table.end() ? found->second : table.emplace_back(key, Value()).second;
}

void Value::merge(const Value& later) {
  if (later.is_null()) return;
  if (!is<Table>() || !later.is<Table>()) {
    *this = later;
    return;
  }
  for (const auto& [key, value] : later.as<Table>()) (*this)[key].merge(value);
}

Value& Value::written_at(Origin origin) {
  origin_ = std::move(origin);
  return *this;
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

std::string describe(const Value& value) {
  if (value.is_null()) return "null";
  if (value.is<bool>()) return value.as<bool>() ? "true" : "false";
  if (value.is<std::int64_t>()) return std::to_string(value.as<std::int64_t>());
  if (value.is<double>()) return std::format("{}", value.as<double>());
  if (value.is<std::string>()) return value.as<std::string>();
  std::vector<std::string> parts;
  if (value.is<Value::Array>()) {
    for (const Value& item : value.as<Value::Array>()) parts.push_back(describe(item));
    return "[" + join(parts) + "]";
  }
  for (const auto& [key, item] : value.as<Value::Table>()) {
    parts.push_back(key + " = " + describe(item));
  }
  return "{" + join(parts) + "}";
}

}  // namespace residua
