#pragma once
// Reading binary formats whose sizes and offsets cannot be trusted.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "io/files.hpp"

namespace residua {

/// A view of bytes, and whatever keeps them in memory.
struct SharedBytes {
  std::string_view view{};
  std::shared_ptr<const void> owner{};
};

/// A whole file, which the system pages in as it is read. Throws InputError.
SharedBytes map_file(const Path& path);

/// The error for a file that breaks its own format.
InputError damaged(const Path& path, const std::string& detail);

/// Moves through bytes of the file at `path`. Passing their end throws `damaged`.
class ByteCursor {
 public:
  ByteCursor(std::string_view bytes, Path path) : rest_(bytes), path_(std::move(path)) {}

  const Path& path() const { return path_; }
  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count);
  /// An unsigned number of up to 8 bytes, the least significant first.
  std::uint64_t number(int width);
  /// Up to the next line feed, which is taken but not returned.
  std::string_view line();

 private:
  std::string_view rest_;
  Path path_;
};

/// Text from such a file, made fit for a message: short, valid UTF-8, and without control
/// characters.
std::string printable(std::string_view text);

}  // namespace residua
