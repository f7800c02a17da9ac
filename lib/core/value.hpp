#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace residua {

/// Where a user wrote something: a file with line and column, or a flag such as "--set
/// model.width".
struct Origin {
  std::string file{};
  int line = 0;  ///< From 1; 0 where there is none.
  int column = 0;
};

/// A tree of settings or of results: what TOML and JSON can both hold, plus null. Tables keep the
/// order in which their keys were written.
class Value {
 public:
  using Array = std::vector<Value>;
  using Table = std::vector<std::pair<std::string, Value>>;

  /// Null.
  Value();
  Value(bool flag);
  Value(int integer);
  Value(std::int64_t integer);
  Value(double number);
  Value(const char* text);
  Value(std::string text);
  Value(Array array);
  Value(Table table);
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  template <class Item>
  static Value array_of(const std::vector<Item>& items) {
    return Array(items.begin(), items.end());
  }

  bool is_null() const { return data_.index() == 0; }
  /// T is one of bool, int64_t, double, std::string, Array and Table.
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(data_);
  }
  template <class T>
  const T& as() const {
    return std::get<T>(data_);
  }
  bool is_number() const { return is<double>() || is<std::int64_t>(); }
  double number() const;

  /// The entry of a table under a path such as "train.steps", or nullptr.
  const Value* find(std::string_view path) const;
  /// The same, but throws std::out_of_range.
  const Value& at(std::string_view path) const;
  /// Sets the entry under a path, making tables on the way.
  void set(std::string_view path, Value value);
  void erase(std::string_view path);
  /// The entry under one key, taken literally, made null if it was absent.
  Value& operator[](std::string_view key);

  /// Lays `later` over this value: tables merge key by key, anything else is replaced.
  void merge(const Value& later);

  const Origin& origin() const { return origin_; }
  Value& written_at(Origin origin);

  /// Compares contents, not origins.
  bool operator==(const Value& other) const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Table> data_;
  Origin origin_;
};

/// A value as a person would write it, with no quotes around a lone text: soap, 0.001, [1, 2].
std::string describe(const Value& value);

}  // namespace residua
