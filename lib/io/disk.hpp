#pragma once
// What can go wrong with a file system, and what an interrupted writer leaves on it.

#include <exception>
#include <optional>
#include <string>
#include <system_error>

#include "io/files.hpp"

namespace residua {

/// A full disk, an exceeded quota, or a limit on the size of a file.
bool is_out_of_space(std::error_code code);
bool is_out_of_space(const std::exception& failure);

/// Whether not even a mebibyte can be written in a folder. It tries, since quotas do not show.
bool is_full(const Path& folder);

/// Throws InputError, with both sizes, unless the disk on which `path` is to lie has room for it.
void require_disk_space(const Path& path, double bytes, const std::string& purpose,
                        const std::string& remedy);

/// The failure to write `path`, by `errno`. For a temporary it names the folder.
std::system_error write_failure(const Path& path);

struct TemporaryWriter {
  std::string host;
  int pid;
};

/// Nothing, unless `path` is named like the temporary of an AtomicFile.
std::optional<TemporaryWriter> writer_of_temporary(const Path& path);

/// Removes the temporaries in a folder whose writer was a process of this machine that is gone, if
/// they have lain untouched for a minute.
void remove_orphans(const Path& folder);

/// Waits for a file that another machine has written, which a shared file system can show late.
/// Returns whether it is there. Throws Stopped.
bool await_file(const Path& path, double seconds);

/// Measures the ages of a folder's files by the clock that stamps them, which on a shared file
/// system is not this machine's. Where the folder cannot be written, this machine's has to do.
class FolderClock {
 public:
  explicit FolderClock(Path folder) : folder_(std::move(folder)) {}

  double seconds_since(std::filesystem::file_time_type time);

 private:
  Path folder_;
  std::optional<std::filesystem::file_time_type::duration> lead_;
};

}  // namespace residua
