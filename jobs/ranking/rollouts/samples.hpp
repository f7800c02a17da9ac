#pragma once

#include <memory>
#include <optional>
#include <span>

#include "jobs/import/pdebench.hpp"
#include "jobs/study/plan.hpp"
#include "operators/unet_training.hpp"

namespace residua {

enum class SampleSplit { training, validation, evaluation };

/// A user's file, as it was when the study was planned.
struct ReleasedSamples {
  Path path{};
  std::filesystem::file_time_type written{};
  /// Of the samples of one set, by `checksum_of`.
  std::string checksum{};
};

/// Of all that a study takes from these samples, so not of the cells and frames that it skips.
std::string checksum_of(const PdebenchFile& file, CaseRange samples);

/// The samples of one split, in files of PDEBench's layouts: a user's file, or tasks' results.
struct SampleSet {
  /// Within the files laid end to end.
  CaseRange range{};
  int64_t per_file = 1;
  PdebenchOptions options{};
  std::vector<TaskIndex> parts{};
  std::optional<ReleasedSamples> released{};

  /// Makes a task depend on them: on their tasks, after those that it needs so far, or on the
  /// user's numbers, by a setting under `key`.
  void feed(Task& task, const std::string& key) const;
};

/// A set of samples within a running task. It keeps one file open at a time.
class SampleReader {
 public:
  /// `parts` begins with the results of the set's tasks.
  SampleReader(SampleSet set, std::span<const Path> parts);

  /// Valid until another part is asked for.
  const PdebenchFile& file(int64_t part = 0);
  /// They read through this object, and stay in memory if that takes under a gigabyte.
  Trajectories trajectories();
  /// Throws InputError if the user's samples are no longer those that were planned.
  void require_unchanged() const;

 private:
  SampleSet set_;
  std::vector<Path> paths_;
  std::unique_ptr<PdebenchFile> open_;
  std::vector<Tensor> kept_;
};

/// What all samples of a study have in common.
struct SampleLayout {
  /// The root attributes of a library of them.
  Value attributes{};
  /// Of a typical sample, for estimates of cost.
  CaseInputs parameters{};
  std::vector<int64_t> cells{};
  int64_t fields = 0;
  int64_t frames = 0;

  /// The frames that a network predicts.
  int64_t steps() const { return frames - pdebench_history; }
};

/// Where the trajectories of a study come from.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  virtual const SampleLayout& layout() const = 0;
  virtual int64_t count(SampleSplit split) const = 0;
  /// Whether the data are released or generated, in a sentence.
  virtual std::string summary() const = 0;
  /// The evaluation samples lie in one file.
  virtual SampleSet plan(SampleSplit split, Plan& plan) const = 0;
};

/// The keys of `inputs`.
struct SampleCounts {
  explicit SampleCounts(const Settings& inputs);

  int64_t training;
  int64_t validation;
  int64_t evaluation;
  int64_t seed;
  int64_t per_task;

  int64_t of(SampleSplit split) const;
};

}  // namespace residua
