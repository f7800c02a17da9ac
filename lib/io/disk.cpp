#include "io/disk.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <format>
#include <fstream>
#include <random>
#include <thread>

#include "core/error.hpp"
#include "core/memory.hpp"
#include "core/progress.hpp"
#include "core/stop.hpp"
#include "io/machine.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;
using FileTime = fs::file_time_type;

FileTime::duration lead_of_clock(const Path& folder) {
  try {
    const AtomicFile probe(folder / "clock");
    std::ofstream(probe.temporary()).close();
    return fs::last_write_time(probe.temporary()) - FileTime::clock::now();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

bool is_out_of_space(std::error_code code) {
  return code == std::errc::no_space_on_device || code == std::errc::file_too_large ||
         code == std::error_condition(EDQUOT, std::generic_category());
}

bool is_out_of_space(const std::exception& failure) {
  const auto* from_system = dynamic_cast<const std::system_error*>(&failure);
  return from_system && is_out_of_space(from_system->code());
}

bool is_full(const Path& folder) {
  try {
    const AtomicFile probe(folder / "probe");
    // Random, for a file system that compresses.
    std::string bytes(1U << 20U, '\0');
    std::ranges::generate(bytes, std::minstd_rand(std::random_device()()));
    std::ofstream stream(probe.temporary(), std::ios::binary);
    errno = 0;
    stream << bytes;
    stream.close();
    return !stream && (errno == ENOSPC || errno == EDQUOT);
  } catch (const std::exception& failure) {
    return is_out_of_space(failure);
  }
}

void require_disk_space(const Path& path, double bytes, const std::string& purpose,
                        const std::string& remedy) {
  std::error_code unknown;
  const fs::space_info space = fs::space(absolute(path).parent_path(), unknown);
  const auto available = static_cast<double>(space.available);
  // Some network file systems give no sizes at all.
  if (unknown || space.capacity == 0 || bytes <= available) return;
  throw InputError({.file = path,
                    .cause = std::format("{} needs about {}, and its disk has {} free", purpose,
                                         describe_bytes(bytes), describe_bytes(available)),
                    .remedy = remedy});
}

std::system_error write_failure(const Path& path) {
  const int cause = errno;
  const std::string place =
      writer_of_temporary(path) ? "in " + path.parent_path().string() : path.string();
  return {cause, std::generic_category(), "cannot write " + place};
}

std::optional<TemporaryWriter> writer_of_temporary(const Path& path) {
  // .HOST-PID-RANDOM.part
  if (path.extension() != ".part") return std::nullopt;
  std::string name = path.stem();
  name.resize(std::min(name.rfind('-'), name.size()));
  const std::size_t dash = name.rfind('-');
  if (!name.starts_with('.') || dash == std::string::npos) return std::nullopt;
  int pid = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data() + dash + 1, end, pid).ptr != end || pid < 1) return std::nullopt;
  return TemporaryWriter{.host = name.substr(1, dash - 1), .pid = pid};
}

void remove_orphans(const Path& folder) {
  // A recent file may be a live writer's in another container, whose pid means nothing here.
  const FileTime cutoff = FileTime::clock::now() - std::chrono::minutes(1);
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder, gone)) {
    const std::optional<TemporaryWriter> writer = writer_of_temporary(entry.path());
    if (writer && writer->host == host_name() && !has_process(writer->pid) &&
        entry.last_write_time(gone) < cutoff) {
      fs::remove_all(entry.path(), gone);
    }
  }
}

bool await_file(const Path& path, double seconds) {
  const Stopwatch clock;
  std::error_code absent;
  while (!fs::exists(path, absent)) {
    if (stop_requested()) throw Stopped();
    if (clock.seconds() >= seconds) return false;
    // Opening the folder makes NFS forget that the file was absent.
    const fs::directory_iterator refresh(path.parent_path(), absent);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return true;
}

double FolderClock::seconds_since(FileTime time) {
  if (!lead_) lead_ = lead_of_clock(folder_);
  return std::chrono::duration<double>(FileTime::clock::now() + *lead_ - time).count();
}

}  // namespace residua
