#pragma once

#include <string>
#include <string_view>

#include "jobs/study/pending_tasks.hpp"
#include "study/attempts.hpp"

namespace residua {

/// One rank's part in a run. Around each task it keeps the Attempt that holds other runs off and
/// outlasts a crash, and it acts on what earlier crashes have shown.
class Worker {
 public:
  /// What the ranks of one run have in common.
  struct Terms {
    std::string run{};
    int ranks = 1;
    Charges charges{};
    double checkpoint_seconds = usual_checkpoint_seconds;
  };

  /// The remark on a task that another run has finished meanwhile.
  static constexpr std::string_view found_finished = "finished by another run";

  Worker(const Plan& plan, const StudyFolder& folder, at::Device device, Terms terms);

  /// The Work of `dispatch`. It is Postponed while another run has the task.
  std::string perform(TaskIndex task, const Progress& progress);

  /// Whether it has requested a stop, because no further result would fit on the disk.
  bool found_disk_full() const { return found_disk_full_; }

 private:
  std::string attempt(TaskIndex task, const Progress& progress);
  std::string compute(TaskIndex task, bool is_on_trial, const Progress& progress) const;

  const Plan& plan_;
  const StudyFolder& folder_;
  at::Device device_;
  Terms terms_;
  Attempts attempts_;
  bool found_disk_full_ = false;
};

}  // namespace residua
