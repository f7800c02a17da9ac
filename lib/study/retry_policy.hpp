#pragma once
// Whether a task is to blame for the deaths of the processes that ran it.

#include <string>
#include <vector>

namespace residua {

/// The end of a process while it ran a task.
struct CrashRecord {
  enum class Manner {
    crashed,        ///< By a fatal signal of its own.
    out_of_memory,  ///< Without a trace, while its machine's kernel killed something for memory.
    vanished,       ///< Without a trace, on a machine that cannot be asked.
    killed,         ///< Without a trace, and not by the kernel's want of memory.
  };

  /// The name of the run, in which a task dies at most once.
  std::string run{};
  Manner manner = Manner::killed;
  /// For a crash: "SIGSEGV".
  std::string signal{};
  /// Whether its run had no other task under way.
  bool was_alone = false;
  /// The hash of the checkpoint that it started from.
  std::string checkpoint{};
};

struct Judgement {
  enum class Standing { clear, suspect, set_aside };

  Standing standing = Standing::clear;
  /// For people. Empty if the task is clear.
  std::string cause{};
};

/// Only deaths without progress count: those that started from the present `checkpoint`.
///
/// One death with evidence against the task, or two without, make it a suspect. It is set aside
/// after dying alone twice with evidence, 5 times by vanishing or 25 times by being killed, and a
/// mixture counts in proportion. Those numbers lie above what chance does to a sound task.
Judgement verdict_on(const std::vector<CrashRecord>& deaths, const std::string& checkpoint);

}  // namespace residua
