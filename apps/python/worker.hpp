#pragma once
// Work runs on a thread of its own. The caller's thread then has no part in it: it keeps its
// floating-point mode, and its autograd and autocast modes do not reach the work. It waits without
// the GIL, and wakes to show progress and to look for Ctrl-C.

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "apps/progress_display.hpp"
#include "apps/python/binding.hpp"
#include "core/tensor.hpp"

namespace residua::python {

/// The work's side of that.
class Worker {
 public:
  /// `stream` has `write` and `redraws`, as in `ProgressDisplay::Stream`, or is None.
  explicit Worker(py::object stream) : stream_(std::move(stream)) {}

  /// Returns what `work` does. Throws what it throws, or KeyboardInterrupt once it has stopped.
  template <class Work>
  auto run(Work work) {
    std::optional<std::invoke_result_t<Work>> result;
    wait_for([&] { result.emplace(work()); });
    return std::move(*result);
  }

  /// The same for solves, which take turns, since each uses all of LibTorch's threads and PETSc.
  template <class Work>
  auto solve(Work work) {
    return run([&] {
      const std::unique_lock<std::timed_mutex> turn = take_turn();
      return work();
    });
  }

  /// The progress of a part of the work. It throws Stopped after Ctrl-C.
  Progress stage(const std::string& label, ProgressDisplay::End end = ProgressDisplay::End::known);
  bool should_stop() const { return should_stop_; }
  void note(const std::string& text);
  void add_notes(const std::vector<std::string>& texts);
  /// It becomes a `ResiduaWarning` of the line that called the package.
  void warn(const std::string& text);

 private:
  struct Report {
    std::string label{};
    ProgressDisplay::End end{};
    double share = 0;
    std::string remark{};
    std::vector<std::string> notes{};
    std::vector<std::string> warnings{};
  };

  void wait_for(const std::function<void()>& work);
  std::unique_lock<std::timed_mutex> take_turn() const;
  void show(std::optional<ProgressDisplay>& display, std::string& label);

  py::object stream_;
  std::atomic<bool> should_stop_ = false;
  std::mutex mutex_;
  Report report_;
};

/// Starts PETSc, and MPI, unless they are running. They end when Python does.
void require_petsc();

/// For "auto", "cpu", "cuda" or "cuda:N". Throws InputError.
at::Device device_named(const std::string& name);

}  // namespace residua::python
