#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "apps/progress_display.hpp"
#include "dispatch/dispatch.hpp"
#include "jobs/study/plan.hpp"
#include "study/heartbeat.hpp"

namespace residua {

/// Each study's name, kind and scale, with its summary below.
std::string describe_studies(const Plan& plan);

/// What one `residua run` has done to the tasks that were not finished before.
struct RunCounts {
  int64_t computed = 0;
  int64_t diverged = 0;  ///< Among those computed.
  int64_t failed = 0;
  int64_t blocked = 0;  ///< Never started, since a task that they need failed.
  int64_t found = 0;    ///< Finished by another run meanwhile.
};

/// Shows a running study on stderr: a line for each task that ends, and the progress of the whole,
/// in which tasks count by their cost.
class StudyDisplay : public DispatchObserver {
 public:
  StudyDisplay(std::string label, const Plan& plan, const std::vector<TaskNode>& graph);

  void started(std::size_t task, int rank) override;
  void progressed(std::size_t task, double share, std::string_view remark) override;
  void finished(std::size_t task, std::string_view remark) override;
  void failed(std::size_t task, std::string_view cause,
              const std::vector<std::size_t>& blocked) override;
  void put_back(std::size_t task, std::string_view cause) override;

  const RunCounts& counts() const { return counts_; }
  /// The tasks to which none of those counts applies yet.
  int64_t unsettled() const;
  /// The pace and the running tasks. Any thread may ask at any time.
  RunStatus run_status() const;

 private:
  struct Running {
    Stopwatch clock{};
    RunStatus::TaskProgress progress{};
  };

  /// Takes a task and its share of the progress off the display, and returns its seconds.
  double withdraw(std::size_t task);
  /// Prints the task's last line.
  void close(std::size_t task, const std::string& outcome);

  const Plan& plan_;
  ProgressDisplay display_;
  mutable std::mutex mutex_;
  Stopwatch clock_;
  RunCounts counts_;
  /// The tasks of which it has said that they wait for another run.
  std::set<std::size_t> awaited_;
  std::map<std::size_t, Running> running_;
  int64_t task_count_ = 0;
  double total_cost_ = 0;
  double cost_done_ = 0;
};

}  // namespace residua
