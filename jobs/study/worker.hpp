#pragma once

#include <string>
#include <string_view>

#include "jobs/study/pending_tasks.hpp"
#include "study/attempts.hpp"

namespace residua {

/// One rank's part in a run. While a task runs it keeps an Attempt on disk, which tells other runs
/// to leave that task and records a crash. It follows each task's RetryPolicy.
class Worker {
 public:
  /// What the ranks of one run have in common.
  struct Options {
    std::string run{};
    int ranks = 1;
    CrashedTasks crashed{};
    double checkpoint_seconds = usual_checkpoint_seconds;
  };

  /// The remark on a task that another run has finished meanwhile.
  static constexpr std::string_view found_finished = "finished by another run";

  Worker(const Plan& plan, const StudyFolder& folder, at::Device device, Options options);

  /// The Work of `dispatch`. It is Postponed while another run has the task.
  std::string perform(TaskIndex task, const Progress& progress);

  /// Whether it has requested a stop, because no further result would fit on the disk.
  bool found_disk_full() const { return found_disk_full_; }

 private:
  std::string attempt(TaskIndex task, const Progress& progress);
  std::string compute(TaskIndex task, bool is_isolated, const Progress& progress) const;

  const Plan& plan_;
  const StudyFolder& folder_;
  at::Device device_;
  Options options_;
  Attempts attempts_;
  bool found_disk_full_ = false;
};

}  // namespace residua
