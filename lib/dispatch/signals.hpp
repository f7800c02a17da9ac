#pragma once

#include <filesystem>
#include <string_view>

namespace residua {

/// The exit code after a requested stop, EX_TEMPFAIL: the same command carries on.
constexpr int stopped_exit_code = 75;

/// From now on SIGUSR1, SIGUSR2, SIGTERM and SIGINT request a stop, and a second SIGINT ends the
/// process. A write beyond the limit on a file's size fails, as on a full disk, in place of a
/// crash.
void stop_on_signals();

/// While alive, a signal appends one line to a file, which tells afterwards why the process ended:
/// `stop_note` for a signal that requests a stop, or the name of a fatal one, such as "SIGSEGV".
/// SIGKILL leaves nothing. A process has one at a time, on its main thread, after MPI has started.
class SignalNotes {
 public:
  static constexpr std::string_view stop_note = "stop";

  explicit SignalNotes(const std::filesystem::path& file);
  SignalNotes(const SignalNotes&) = delete;
  SignalNotes& operator=(const SignalNotes&) = delete;
  ~SignalNotes();
};

}  // namespace residua
