#pragma once

#include "equation/problem.hpp"
#include "jobs/training/training_result.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// The networks of a training result, one per window.
class TrainedModel {
 public:
  enum class Which { last, averaged };

  /// Throws InputError if the run diverged.
  explicit TrainedModel(const TrainingResult& run, Which parameters = Which::last,
                        at::Device device = at::kCPU);

  /// It has no data families, and its learned parameters stand at their guesses.
  const Problem& problem() const { return problem_; }
  /// The values that were learned, in the last window.
  Parameters learned() const;
  /// The settings that it was trained with.
  const Value& settings() const { return settings_; }
  const std::vector<TrainedWindow>& windows() const { return windows_; }

  /// Every field. Shapes: [n, axes] -> [fields, n], both float64 on the CPU.
  Tensor predict(const Tensor& points) const;
  /// Expressions in the fields and their derivatives. Shapes: [n, axes] -> [E, n].
  Tensor values(const std::vector<Expression>& expressions, const Tensor& points) const;
  /// Where the last window that was trained ends, along the first axis.
  double end() const { return windows_.back().end; }

 private:
  Value settings_;
  Problem problem_;
  std::vector<TrainedWindow> windows_;  ///< Those that were reached.
};

}  // namespace residua
