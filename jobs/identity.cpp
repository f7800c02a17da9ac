#include "jobs/identity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/attachments.hpp"
#include "io/digest.hpp"
#include "io/json.hpp"

namespace residua {
namespace {

constexpr std::array<std::string_view, 3> ordered_tables{"equations", "initial", "score"};

/// `key` is the value's name in the table that holds it.
Value canonical_under(std::string_view key, const Value& value) {
  if (value.is<Value::Table>()) {
    Value::Table entries;
    for (const auto& [name, entry] : value.as<Value::Table>()) {
      entries.emplace_back(name, canonical_under(name, entry));
    }
    if (std::ranges::count(ordered_tables, key) == 0) {
      std::ranges::sort(entries, {}, &Value::Table::value_type::first);
    }
    return entries;
  }
  if (value.is<Value::Array>()) {
    Value::Array items;
    for (const Value& item : value.as<Value::Array>()) items.push_back(canonical(item));
    return items;
  }
  const bool is_whole = value.is<double>() && std::abs(value.number()) < 0x1p53 &&
                        value.number() == std::trunc(value.number());
  return is_whole ? Value(static_cast<int64_t>(value.number())) : value;
}

}  // namespace

Value canonical(const Value& value) { return canonical_under("", without_attached_paths(value)); }

std::string canonical_digest(const Value& value) {
  return Digest().add(to_json(canonical(value))).hex();
}

}  // namespace residua
