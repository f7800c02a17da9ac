#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/bytes.hpp"

namespace residua {

/// Whether bytes begin as a zip archive does.
bool is_zip(std::string_view bytes);

/// A zip archive as NumPy and PyTorch write them: stored or deflated, and of any size. LibTorch's
/// own reader opens only its own archives, and skips their checksums. All errors are InputError.
class ZipArchive {
 public:
  explicit ZipArchive(Path path);

  /// In bytewise order.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const { return entries_.contains(name); }
  /// A member, checked against its checksum. Only a deflated one is copied into memory.
  SharedBytes read(const std::string& name) const;

 private:
  struct Entry {
    std::uint64_t method = 0;
    std::uint64_t checksum = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
  };

  ByteCursor cursor_at(std::uint64_t offset) const;
  ByteCursor find_directory() const;
  void read_entry(ByteCursor& directory);

  Path path_;
  SharedBytes file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace residua
