#pragma once

#include <functional>
#include <optional>

#include "core/progress.hpp"
#include "core/team.hpp"
#include "jobs/training/training_job.hpp"
#include "jobs/training/training_result.hpp"

namespace residua {

struct TrainingOptions {
  at::Device device = at::kCPU;
  /// The solution to score the run against. Training itself never reads it.
  std::optional<GridSolution> reference{};
  Progress progress = ignore_progress;
  /// Asked after each step.
  std::function<bool()> should_stop = [] { return false; };
  /// A checkpoint of this job, or the end of a run whose steps are this job's first ones.
  std::optional<TrainingSnapshot> start{};
  /// If set, it is called from time to time, and before a requested stop.
  std::function<void(const TrainingSnapshot&)> save_checkpoint{};
  /// The time between those calls, in place of the job's own.
  std::optional<double> checkpoint_seconds{};
  /// Those that share the run's points, each with a call of `train`. They need the same job, start,
  /// threads and hardware. They go by the first one's clock, and stop if any is asked to.
  Team team{};
};

/// Trains until the run is finished or diverges. Throws Stopped if `should_stop` says so.
///
/// It touches no file, needs no Runtime, and leaves the process's threads, allocator, signals and
/// floating-point mode as they are. A program that owns its process gains speed from
/// `prepare_process`.
TrainingResult train(const TrainingJob& job, const TrainingOptions& options = {});

}  // namespace residua
