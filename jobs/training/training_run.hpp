#pragma once

#include <optional>

#include "jobs/training/history.hpp"
#include "jobs/training/run_scorer.hpp"
#include "jobs/training/train.hpp"
#include "pinn/assessment/assessment.hpp"

namespace residua {

/// A job under way: its steps timed, and measured at milestones. What a step is depends on
/// the kind of run.
class TrainingRun {
 public:
  TrainingRun(const TrainingRun&) = delete;
  TrainingRun& operator=(const TrainingRun&) = delete;
  virtual ~TrainingRun() = default;

  /// As `train`. Call it once.
  TrainingResult run();

 protected:
  /// The job and the options must outlive the run.
  TrainingRun(const TrainingJob& job, const TrainingOptions& options);

  struct StepOutcome {
    bool is_milestone;
    /// Whether it waited for the device, so that a checkpoint now would hold nothing up.
    bool has_waited;
  };
  /// `seconds` tells the time in all steps so far, this one included.
  virtual StepOutcome step(const std::function<double()>& seconds) = 0;
  virtual int64_t steps_done() const = 0;
  virtual bool is_finished() const = 0;
  /// The share of the run's time that has passed.
  virtual double progress() const = 0;
  /// For the progress line, which already has the pace, the learned parameters and the error.
  virtual std::string remark() const = 0;
  /// The windows that it has reached.
  virtual std::vector<TrainedWindow> windows() const = 0;
  /// Adds to the history, beyond the step, the learned parameters and the errors, which are given
  /// if there is a reference.
  virtual void record(const std::optional<RunErrors>& errors) = 0;
  /// Once it is finished.
  virtual Assessment assessment() const = 0;
  /// Adds what only this kind of run knows.
  virtual void complete(TrainingSummary& summary) const = 0;
  /// As `TrainingResult::method_record`.
  virtual State method_record() const { return {}; }

  /// All that carrying on needs.
  virtual State state() const = 0;
  virtual void restore(const State& state, bool is_checkpoint) = 0;
  /// What a result keeps under `state`.
  virtual State final_state() const { return state(); }

  const TrainingJob& job() const { return job_; }
  at::Device device() const { return options_.device; }
  double seconds() const { return seconds_; }
  History& history() { return history_; }
  const History& history() const { return history_; }
  const std::optional<RunScorer>& scorer() const { return scorer_; }
  bool has_diverged() const { return divergence_.has_value(); }
  void diverge(std::string cause) { divergence_ = std::move(cause); }

 private:
  void take_steps();
  /// Over the team.
  double summed(double number) const;
  /// Throws on every member unless all hold the same network.
  void require_agreement() const;
  /// Adds a milestone to the history.
  void measure();
  /// Measures the finished run on points that training has not seen.
  void measure_unseen();
  TrainingSummary summary() const;
  std::string whole_remark(double steps_per_second) const;
  Parameters learned() const;

  const TrainingJob& job_;
  const TrainingOptions& options_;
  std::optional<RunScorer> scorer_;
  History history_;
  double seconds_ = 0;
  std::optional<std::string> divergence_;
  // Once it is finished.
  Tensor residuals_;  ///< Shape: [families].
  Tensor errors_by_window_;
};

}  // namespace residua
