#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/value.hpp"

namespace residua {

/// The numbers that a setting may take. Infinities and NaN are never among them.
struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
  bool excludes_max = false;
};

inline constexpr Range positive{.min = 0, .excludes_min = true};
inline constexpr Range non_negative{.min = 0};
/// [0, 1), as for a decay rate.
inline constexpr Range below_one{.min = 0, .max = 1, .excludes_max = true};

/// A checked view of one table of settings. Each part of the program reads its own keys, stating
/// their defaults and ranges; the view remembers what was read. So no list of keys exists apart
/// from the code that uses them, what nobody read is an error, and `resolved()` describes a run
/// completely. Reading resolved settings again gives the same resolved settings.
///
/// Copies, and the views of nested tables, share that record. All errors are InputError.
class Settings {
 public:
  /// `given` is a table, or null for an empty one.
  explicit Settings(Value given = {});

  bool has(std::string_view key) const;
  /// The keys given, in the order written.
  std::vector<std::string> keys() const;

  double number(std::string_view key, double fallback, Range range = {}) const;
  std::int64_t integer(std::string_view key, std::int64_t fallback, Range range = {}) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, const std::string& fallback) const;
  /// One of `options`, in any letter case.
  std::string choice(std::string_view key, const std::string& fallback,
                     const std::vector<std::string>& options) const;
  /// Lists, of which a lone item is the list of one.
  std::vector<std::string> texts(std::string_view key,
                                 const std::vector<std::string>& fallback) const;
  std::vector<std::int64_t> integers(std::string_view key,
                                     const std::vector<std::int64_t>& fallback,
                                     Range range = {}) const;

  /// The value as given, of any type, or nullptr. It counts as read, with all that it holds.
  const Value* raw(std::string_view key) const;
  /// Replaces what `resolved()` holds for a key, when its reader has normalised it.
  void record(std::string_view key, Value value) const;

  /// A nested table, which may be absent.
  Settings table(std::string_view key) const;
  /// An array of tables, which may be absent.
  std::vector<Settings> tables(std::string_view key) const;

  /// Drops a key from `resolved()`: it was read to be checked, but has no bearing on the result.
  void leave_out(std::string_view key) const;

  /// An error at `key`, or at this table where the key is absent or empty.
  InputError error(std::string_view key, std::string cause, std::string remedy) const;

  /// Throws for the first key in or under this table that nobody has read.
  void refuse_unread() const;

  /// Everything read in or under this table, with defaults filled in, in the order first read.
  Value resolved() const;

 private:
  struct Node;
  explicit Settings(std::shared_ptr<Node> node);

  const Value* given(std::string_view key) const;
  double checked_number(std::string_view key, const Value& value, Range range) const;
  std::int64_t checked_integer(std::string_view key, const Value& value, Range range) const;
  std::string checked_text(std::string_view key, const Value& value) const;

  std::shared_ptr<Node> node_;
};

/// "line 3, column 7, `train.lr`", or as much of it as is known.
std::string describe_place(const Origin& origin, std::string_view key);

/// The names in a table whose rows have a `name`.
template <class Rows>
std::vector<std::string> names_of(const Rows& rows) {
  std::vector<std::string> names;
  names.reserve(std::size(rows));
  for (const auto& row : rows) names.emplace_back(row.name);
  return names;
}

/// The row of such a table that `key` names.
template <class Rows>
auto choose_row(const Settings& settings, std::string_view key, const std::string& fallback,
                const Rows& rows) {
  const std::string name = settings.choice(key, fallback, names_of(rows));
  for (const auto& row : rows) {
    if (row.name == name) return row;
  }
  throw std::logic_error("the default `" + fallback + "` is not in its table");
}

}  // namespace residua
