#pragma once

#include "jobs/training/training_run.hpp"
#include "pinn/gauss_newton/trainer.hpp"

namespace residua {

/// A run of the default solver.
class GaussNewtonRun final : public TrainingRun {
 public:
  GaussNewtonRun(const TrainingJob& job, const TrainingOptions& options);

 private:
  int64_t steps_done() const override { return trainer_.steps_done(); }
  StepOutcome step(const std::function<double()>& seconds) override;
  bool is_finished() const override { return trainer_.is_finished(); }
  double progress() const override { return trainer_.progress(); }
  std::string remark() const override;
  std::vector<TrainedWindow> windows() const override;
  void record(const std::optional<RunErrors>& errors) override;
  Assessment assessment() const override { return trainer_.assessment(); }
  void complete(TrainingSummary& summary) const override;
  State state() const override;
  void restore(const State& state, bool is_checkpoint) override;
  State final_state() const override;

  GaussNewtonTrainer trainer_;
  WindowFit::Report report_;
};

}  // namespace residua
