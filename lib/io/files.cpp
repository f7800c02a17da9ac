#include "io/files.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <format>
#include <fstream>
#include <iterator>
#include <random>
#include <system_error>

#include "core/error.hpp"
#include "io/disk.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

std::string system_cause() { return std::generic_category().message(errno); }

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// Whether a file or folder has reached the disk.
bool sync(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  if (descriptor < 0) return false;
  const bool synced = ::fsync(descriptor) == 0;
  ::close(descriptor);
  return synced;
}

}  // namespace

void require_readable(const Path& path) {
  if (::access(path.c_str(), R_OK) != 0) {
    throw InputError({.file = path,
                      .cause = "cannot be read: " + system_cause(),
                      .remedy = "check the path and its permissions"});
  }
  if (fs::is_directory(path)) {
    throw InputError({.file = path, .cause = "is a folder", .remedy = "name a file"});
  }
}

void require_writable(const Path& path) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError({.file = path,
                      .cause = "cannot be written: " + cause,
                      .remedy = "name a file in a folder that you can write"});
  };
  std::error_code failure;
  if (!path.has_filename() || fs::is_directory(path, failure)) refuse("it is a folder");
  if (fs::exists(path, failure) && !fs::is_regular_file(path, failure)) refuse("it is a device");
  fs::create_directories(folder_of(path), failure);
  if (is_out_of_space(failure)) throw std::system_error(failure, "cannot write " + path.string());
  if (failure) refuse(failure.message());
  if (::access(folder_of(path).c_str(), W_OK) != 0) refuse(system_cause());
}

std::string read_text(const Path& path) {
  require_readable(path);
  std::ifstream file(path, std::ios::binary);
  return boost::erase_all_copy(std::string(std::istreambuf_iterator<char>(file), {}), "\uFEFF");
}

AtomicFile::AtomicFile(Path target) : target_(std::move(target)) {
  require_writable(target_);
  // Unique among all writers on a shared file system, and hidden from patterns such as *.h5.
  temporary_ = folder_of(target_) /
               std::format(".{}-{}-{:x}.part", host_name(), ::getpid(), std::random_device()());
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

void AtomicFile::commit() {
  // Another AtomicFile's temporary is synced when that is committed.
  if (writer_of_temporary(target_)) return fs::rename(temporary_, target_);
  if (!sync(temporary_)) throw write_failure(target_);
  fs::rename(temporary_, target_);
  sync(folder_of(target_));  // Some file systems cannot sync a folder; the file is whole anyway.
}

void write_text(const Path& path, std::string_view text) {
  AtomicFile file(path);
  std::ofstream stream(file.temporary(), std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) throw write_failure(path);
  file.commit();
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace residua
