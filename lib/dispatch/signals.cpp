#include "dispatch/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "core/stop.hpp"

namespace residua {
namespace {

struct FatalSignal {
  int number;
  std::string_view name;
  struct sigaction earlier = {};
};

std::array<FatalSignal, 6> fatal_signals{{{.number = SIGSEGV, .name = "SIGSEGV"},
                                          {.number = SIGABRT, .name = "SIGABRT"},
                                          {.number = SIGBUS, .name = "SIGBUS"},
                                          {.number = SIGFPE, .name = "SIGFPE"},
                                          {.number = SIGILL, .name = "SIGILL"},
                                          {.number = SIGXCPU, .name = "SIGXCPU"}}};

/// Never closed, only redirected: a handler must not find its number reused for a result.
std::atomic<int> notes{-1};
std::atomic<std::int64_t> first_interrupt_ms{0};

void note(std::string_view word) {
  std::array<char, 16> line{};
  *std::ranges::copy(word, line.begin()).out = '\n';
  const int earlier_error = errno;
  [[maybe_unused]] const auto written = ::write(notes, line.data(), word.size() + 1);
  errno = earlier_error;
}

/// `timeout` and some launchers send one interrupt twice, far quicker than a person can.
bool is_second_interrupt() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  std::int64_t first = 0;
  return !first_interrupt_ms.compare_exchange_strong(first, now) && now - first > 50;
}

void on_stop(int number) {
  note(SignalNotes::stop_note);
  request_stop();
  if (number == SIGINT && is_second_interrupt()) {
    std::signal(SIGINT, SIG_DFL);  // NOLINT(bugprone-signal-handler)
    std::raise(SIGINT);
  }
}

/// Passes the signal on to the earlier handler, such as Open MPI's, which prints a backtrace.
void on_fatal(int number) {
  const auto fatal = std::ranges::find(fatal_signals, number, &FatalSignal::number);
  note(fatal->name);
  sigaction(number, &fatal->earlier, nullptr);
  std::raise(number);
}

void handle(int number, void (*handler)(int), struct sigaction* earlier) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(number, &action, earlier);
}

void watch_fatal_signals() {
  static std::array<char, 1 << 17> spare_stack;  // An overflow leaves a handler no room.
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  for (FatalSignal& fatal : fatal_signals) handle(fatal.number, on_fatal, &fatal.earlier);
}

void send_notes_to(const char* file) {
  const int opened = ::open(file, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (opened < 0) return;
  if (notes < 0) {
    notes = opened;
    watch_fatal_signals();
    return;
  }
  ::dup3(opened, notes, O_CLOEXEC);
  ::close(opened);
}

}  // namespace

void stop_on_signals() {
  for (const int number : {SIGUSR1, SIGUSR2, SIGTERM, SIGINT}) handle(number, on_stop, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);
}

SignalNotes::SignalNotes(const std::filesystem::path& file) { send_notes_to(file.c_str()); }

SignalNotes::~SignalNotes() { send_notes_to("/dev/null"); }

}  // namespace residua
