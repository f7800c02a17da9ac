#include "jobs/subprocess.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <format>
#include <memory>
#include <system_error>

#include "io/files.hpp"

namespace residua {
namespace {

/// An unnamed file that takes a command's output. Unlike a pipe, it never fills.
class CapturedStream {
 public:
  CapturedStream() : file_(std::tmpfile(), [](std::FILE* file) { (void)std::fclose(file); }) {
    if (!file_) throw std::system_error(errno, std::generic_category(), "no temporary file");
  }

  int descriptor() const { return ::fileno(file_.get()); }
  std::string text() const {
    return boost::trim_copy(read_text(std::format("/proc/self/fd/{}", descriptor())));
  }

 private:
  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file_;
};

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

std::vector<std::string> environment_variables() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable; ++variable) variables.emplace_back(*variable);
  return variables;
}

Finished run_program(std::vector<std::string> words, std::vector<std::string> environment) {
  const CapturedStream out;
  const CapturedStream errors;
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&streams, out.descriptor(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&streams, errors.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, words.front().c_str(), &streams, nullptr,
                                     pointers_to(words).data(), pointers_to(environment).data());
  ::posix_spawn_file_actions_destroy(&streams);
  if (failure != 0) {
    return {.not_started = true, .errors = std::generic_category().message(failure)};
  }
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
          .out = out.text(),
          .errors = errors.text()};
}

std::string program_beside_mpi(const std::string& name) {
  Dl_info library{};
  if (const void* symbol = ::dlsym(RTLD_DEFAULT, "MPI_Init"); ::dladdr(symbol, &library) != 0) {
    const Path beside = Path(library.dli_fname).parent_path() / "../bin" / name;
    if (std::error_code absent; exists(beside, absent)) return beside.lexically_normal();
  }
  return name;
}

}  // namespace residua
