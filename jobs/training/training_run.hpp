#pragma once

#include <memory>
#include <optional>

#include "jobs/training/history.hpp"
#include "jobs/training/run_scorer.hpp"
#include "jobs/training/training_job.hpp"

namespace residua {

/// A job under way: its steps timed, measured at milestones, and saved. What a step is depends on
/// the kind of run.
class TrainingRun {
 public:
  /// The kind that the job's method needs. The job must outlive the run.
  static std::unique_ptr<TrainingRun> start(const TrainingJob& job,
                                            const std::optional<GridSolution>& reference,
                                            at::Device device);
  TrainingRun(const TrainingRun&) = delete;
  TrainingRun& operator=(const TrainingRun&) = delete;
  virtual ~TrainingRun() = default;

  /// Carries on from a result or a checkpoint.
  void resume(const Hdf5Reader& result);
  /// Steps until the run is finished, or diverges. After a requested stop it ends the step, writes
  /// the checkpoint and throws Stopped. `checkpoint_seconds` replaces the job's own.
  void train(const Progress& progress, const std::optional<Path>& checkpoint = std::nullopt,
             std::optional<double> checkpoint_seconds = std::nullopt);

  virtual int64_t steps_done() const = 0;
  TrainingSummary summary() const;
  void write(const Path& path) const;

 protected:
  TrainingRun(const TrainingJob& job, const std::optional<GridSolution>& reference,
              at::Device device);

  struct StepOutcome {
    bool is_milestone;
    /// Whether it waited for the device, so that a checkpoint now would hold nothing up.
    bool has_waited;
  };
  /// `seconds` tells the time in all steps so far, this one included.
  virtual StepOutcome step(const std::function<double()>& seconds) = 0;
  virtual bool is_finished() const = 0;
  /// The share of the run's time that has passed.
  virtual double progress() const = 0;
  /// Where it stands, beyond its pace, learned parameters and error.
  virtual std::string remark() const = 0;
  /// As far as it has come.
  virtual std::vector<TrainedWindow> windows() const = 0;
  /// Adds to the history, beyond the step, the learned parameters and the errors, which are given
  /// if there is a reference.
  virtual void record(const std::optional<RunErrors>& errors) = 0;
  /// Adds what only this kind of run knows.
  virtual void complete(TrainingSummary& summary) const = 0;
  virtual void write_own(ResultWriter& result) const = 0;

  /// All that carrying on needs.
  virtual State state() const = 0;
  virtual void restore(const State& state, bool is_checkpoint) = 0;
  /// What a result keeps under `state`.
  virtual State final_state() const { return state(); }

  const TrainingJob& job() const { return job_; }
  double seconds() const { return seconds_; }
  History& history() { return history_; }
  const History& history() const { return history_; }
  const std::optional<RunScorer>& scorer() const { return scorer_; }
  bool has_diverged() const { return divergence_.has_value(); }
  void diverge(std::string cause) { divergence_ = std::move(cause); }

 private:
  void measure();
  std::string whole_remark(double steps_per_second) const;
  Parameters learned() const;
  Provenance provenance(std::string kind) const;
  void write_checkpoint(const Path& path) const;

  const TrainingJob& job_;
  at::Device device_;
  std::optional<RunScorer> scorer_;
  std::optional<double> reference_error_;
  History history_;
  double seconds_ = 0;
  std::optional<std::string> divergence_;
  // Once it is finished.
  Tensor residuals_;  ///< Shape: [families].
  Tensor errors_by_window_;
};

}  // namespace residua
