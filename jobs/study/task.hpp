#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/progress.hpp"
#include "core/tensor.hpp"
#include "core/value.hpp"
#include "io/files.hpp"

namespace residua {

/// A task's position in its plan.
using TaskIndex = std::size_t;

constexpr double usual_checkpoint_seconds = 30;

/// What a task is given when it runs.
struct TaskContext {
  Path out;                 ///< Where it writes its one result, with a ResultWriter.
  std::vector<Path> needs;  ///< The results of `Task::needs`, in that order.
  at::Device device;
  Progress progress;
  std::optional<Path> head_start{};  ///< The result of `Task::head_start`.
  /// Where it may keep its progress, and finds it again after an interruption.
  std::optional<Path> checkpoint{};
  /// Between two checkpoints, unless its own settings say otherwise.
  double checkpoint_seconds = usual_checkpoint_seconds;
};

/// One unit of a study, which runs on one rank and writes one file.
///
/// Its identity hashes `kind`, `revision`, `settings`, the contents of `inputs` and the identities
/// of `needs`. Nothing else may influence its numbers, but for what its `calibration` measured.
struct Task {
  std::string kind{};
  /// Raise it whenever a change of code changes this kind's results.
  int revision = 1;
  /// Resolved, seeds included, paths excluded.
  Value settings{};
  /// The user's files that it reads.
  std::vector<Path> inputs{};
  std::vector<TaskIndex> needs{};
  /// A task that does the first part of this one. Carrying on from it saves time and changes no
  /// number, so it is no part of the identity.
  std::optional<TaskIndex> head_start{};
  /// For people: "burgers, soap, oracle, seed 2".
  std::string label{};
  /// Rough seconds on one core, for scheduling.
  double cost = 1;
  /// Rough bytes on a CPU, where its settings can make them many.
  double memory = 0;
  /// The part of those that a GPU would hold instead.
  double gpu_memory = 0;
  /// Whether it computes on the device that it is given.
  bool uses_gpu = false;
  std::function<void(const TaskContext&)> run{};
  /// The one of `needs` that holds a timing, which differs from run to run. This task's result is
  /// valid only with the timing that it was made from.
  std::optional<TaskIndex> calibration{};
  /// Whether it answers a requested stop itself, with a checkpoint and then Stopped. Any other task
  /// is abandoned at its next report of progress.
  bool keeps_checkpoints = false;
};

}  // namespace residua
