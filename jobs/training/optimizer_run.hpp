#pragma once

#include "jobs/training/training_run.hpp"
#include "pinn/trainer.hpp"

namespace residua {

/// A run of an optimizer's steps, and after its fork a method's.
class OptimizerRun final : public TrainingRun {
 public:
  OptimizerRun(const TrainingJob& job, const TrainingOptions& options);

 private:
  int64_t steps_done() const override { return trainer_.steps_done(); }
  StepOutcome step(const std::function<double()>& seconds) override;
  bool is_finished() const override { return is_finished_at(position(seconds())); }
  double progress() const override;
  std::string remark() const override;
  std::vector<TrainedWindow> windows() const override;
  void record(const std::optional<RunErrors>& errors) override;
  Assessment assessment() const override;
  void complete(TrainingSummary& summary) const override;
  State method_record() const override { return trainer_.method().record(); }
  State state() const override { return trainer_.state(); }
  void restore(const State& state, bool is_checkpoint) override;

  /// Where the next step lies in the recipe's steps, after so many seconds.
  double position(double seconds) const;
  bool is_finished_at(double position) const;
  /// Reads the losses back, and notices divergence unless it is to wait for the next inspection.
  void inspect(bool notices_divergence = true);
  std::vector<TrainedWindow> windows_of(Tensor Trainer::Finished::* parameters) const;

  const Recipe& recipe_;
  Trainer trainer_;
  std::optional<RunScorer> averaged_scorer_;
  double loss_ = 0;
  std::optional<double> reached_;  ///< The position at the end of the last step.
};

}  // namespace residua
