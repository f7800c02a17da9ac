#pragma once

#include "core/value.hpp"

namespace residua {

/// The items of a list, of which a lone item is the list of one.
inline Value::Array as_list(const Value& given) {
  return given.is<Value::Array>() ? given.as<Value::Array>() : Value::Array(1, given);
}

/// The entries of nested tables under their dotted keys, in the order written:
/// {train = {lr = 1}} -> {"train.lr" = 1}. Origins are kept, and Value::set undoes it.
inline Value::Table leaves_of(const Value& table) {
  Value::Table leaves;
  for (const auto& [key, value] : table.as<Value::Table>()) {
    if (!value.is<Value::Table>()) {
      leaves.emplace_back(key, value);
      continue;
    }
    const std::string prefix = key + ".";
    for (auto& [rest, leaf] : leaves_of(value)) leaves.emplace_back(prefix + rest, std::move(leaf));
  }
  return leaves;
}

}  // namespace residua
