#include "io/json.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace residua {
namespace {

using Json = nlohmann::ordered_json;

Json encode(const Value& value) {
  if (value.is_null()) return nullptr;
  if (value.is<bool>()) return value.as<bool>();
  if (value.is<std::int64_t>()) return value.as<std::int64_t>();
  if (value.is<double>()) return value.as<double>();
  if (value.is<std::string>()) return value.as<std::string>();
  if (value.is<Value::Array>()) {
    Json array = Json::array();
    for (const Value& item : value.as<Value::Array>()) array.push_back(encode(item));
    return array;
  }
  Json object = Json::object();
  for (const auto& [key, item] : value.as<Value::Table>()) object[key] = encode(item);
  return object;
}

Value decode(const Json& json, const std::string& file) {
  Value value;
  if (json.is_boolean()) {
    value = json.get<bool>();
  } else if (json.is_number_integer()) {
    value = json.get<std::int64_t>();
  } else if (json.is_number()) {
    value = json.get<double>();
  } else if (json.is_string()) {
    value = json.get<std::string>();
  } else if (json.is_array()) {
    Value::Array array;
    for (const Json& item : json) array.push_back(decode(item, file));
    value = std::move(array);
  } else if (json.is_object()) {
    Value::Table table;
    for (const auto& [key, item] : json.items()) table.emplace_back(key, decode(item, file));
    value = std::move(table);
  }
  value.written_at({.file = file});
  return value;
}

}  // namespace

std::string to_json(const Value& value) {
  return encode(value).dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Value parse_json(std::string_view text, const std::string& file) {
  try {
    return decode(Json::parse(text), file);
  } catch (const Json::exception& failure) {
    throw InputError({.file = file,
                      .cause = std::string("holds damaged JSON: ") + failure.what(),
                      .remedy = "restore the file, or make it again"});
  }
}

}  // namespace residua
