#pragma once

#include <optional>
#include <string>

#include "io/output_path.hpp"
#include "jobs/training/train.hpp"

namespace residua {

/// The job's summary, if `path` already holds its result.
std::optional<TrainingSummary> finished_before(const TrainingJob& job, const Path& path);

/// Whether the job can carry on from this file, which may be absent, damaged or another run's.
bool is_checkpoint_of(const TrainingJob& job, const Path& path);

/// A run whose result goes to a file, and whose checkpoint lies beside that until then.
class ResumableRun {
 public:
  struct Stored {
    TrainingResult result;
    /// The output, or a free name beside it if another process has written there meanwhile.
    Path path;
  };

  /// Unless `out` is forced, it throws InputError, naming the difference, rather than let another
  /// run or file be replaced in either place. The job must outlive this object.
  ResumableRun(const TrainingJob& job, Output out);

  /// The file that it carries on from: the checkpoint, or else a shorter run in the output.
  const std::optional<Path>& start() const { return start_; }
  /// The steps that were taken there.
  int64_t steps_done() const { return snapshot_ ? snapshot_->steps() : 0; }

  /// `train`, with its own `start` and `save_checkpoint`. It stores a run that diverged too.
  Stored finish(TrainingOptions options) const;

 private:
  const TrainingJob& job_;
  Path out_;
  std::string contents_;  ///< The checksum of the output when this run began.
  std::optional<Path> start_;
  std::optional<TrainingSnapshot> snapshot_;
};

}  // namespace residua
