#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace residua {

using Path = std::filesystem::path;

/// Throws InputError unless `path` is a file that can be read.
void require_readable(const Path& path);

/// Throws InputError unless a result can be written at `path`, whose folder it makes. Call it
/// before long work, not after.
void require_writable(const Path& path);

/// A text file, taken as UTF-8, without byte-order marks.
std::string read_text(const Path& path);

/// A file that appears whole or not at all: write to `temporary()`, then `commit()`, which syncs
/// and renames. Without a commit the temporary is removed and an existing file is left as it was.
class AtomicFile {
 public:
  explicit AtomicFile(Path target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const Path& target() const { return target_; }
  const Path& temporary() const { return temporary_; }
  void commit();

 private:
  Path target_;
  Path temporary_;
};

/// Writes a whole text file atomically.
void write_text(const Path& path, std::string_view text);

/// This machine's name.
std::string host_name();

}  // namespace residua
