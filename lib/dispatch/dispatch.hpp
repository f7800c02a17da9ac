#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/progress.hpp"
#include "dispatch/ranks.hpp"
#include "dispatch/task_queue.hpp"

namespace residua {

/// Hears on rank zero what happens on every rank, as it happens. It is called from the scheduler's
/// thread while rank zero computes, so it must be quick, must not throw, and must not call HDF5,
/// which is not thread-safe.
class DispatchObserver {
 public:
  virtual ~DispatchObserver() = default;

  virtual void started(std::size_t task, int rank) = 0;
  virtual void progressed(std::size_t task, double share, std::string_view remark) = 0;
  /// `remark` is what the work returned.
  virtual void finished(std::size_t task, std::string_view remark) = 0;
  /// `blocked` are the tasks that can never start, as of this failure.
  virtual void failed(std::size_t task, std::string_view cause,
                      const std::vector<std::size_t>& blocked) = 0;
  /// The task was stopped or postponed, or left isolation. `cause` is empty unless it was
  /// postponed.
  virtual void put_back(std::size_t /*task*/, std::string_view /*cause*/) {}
};

/// Thrown by work that cannot start yet. It is offered again a second later.
class Postponed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown by a task that ran alone after a crash, once it has saved progress. It carries on later,
/// beside other tasks.
class IsolationEnded : public std::exception {
 public:
  const char* what() const noexcept override { return "the task need not run alone"; }
};

/// Does one task on the calling rank's main thread, and returns a remark. It fails by throwing,
/// but Stopped, Postponed and IsolationEnded are no failures.
using Work = std::function<std::string(std::size_t task, const Progress&)>;

/// Works through a queue on all ranks, one task at a time on each, and returns on all once it is
/// over. After a requested stop it starts no task, and returns when the running ones have ended.
///
/// Rank zero hands out tasks from a second thread, so that it can compute too without keeping
/// anyone waiting; several ranks therefore need MPI_THREAD_MULTIPLE. Only positions are sent: every
/// rank must mean the same task by them. `queue` and `observer` are used on rank zero alone.
void dispatch(const Ranks& ranks, TaskQueue queue, const Work& work, DispatchObserver& observer);

}  // namespace residua
