#pragma once
// Whether to run a task again after processes have ended while running it.

#include <string>
#include <vector>

namespace residua {

/// The end of a process while it ran a task.
struct CrashRecord {
  enum class Kind {
    crashed,        ///< By a fatal signal of its own.
    out_of_memory,  ///< Without a trace, while its machine's kernel killed something for memory.
    vanished,       ///< Without a trace, on a machine that cannot be asked.
    killed,         ///< Without a trace, and not by the kernel's want of memory.
  };

  /// The name of the run, in which a task dies at most once.
  std::string run{};
  Kind kind = Kind::killed;
  /// For a crash: "SIGSEGV".
  std::string signal{};
  /// Whether its run had no other task under way.
  bool was_alone = false;
  /// The hash of the checkpoint that it started from.
  std::string checkpoint{};
};

struct RetryPolicy {
  enum class Action { run, run_alone, set_aside };

  Action action = Action::run;
  /// For people. Empty if the task runs as usual.
  std::string cause{};
};

/// Only crashes without progress count: those that started from the present `checkpoint`.
///
/// After one fatal signal or lack of memory, or two unexplained ends, a task runs alone. It is set
/// aside once, running alone, it has had two of the first kind, vanished 5 times or been killed 25
/// times; a mixture counts in proportion. Chance does not do that to a sound task.
RetryPolicy retry_policy(const std::vector<CrashRecord>& crashes, const std::string& checkpoint);

}  // namespace residua
