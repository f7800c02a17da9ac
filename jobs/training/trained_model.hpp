#pragma once

#include "equation/problem.hpp"
#include "io/result_file.hpp"
#include "pinn/trained_window.hpp"

namespace residua {

/// The networks in a training result, one per window, which need no other file.
class TrainedModel {
 public:
  enum class Which { last, averaged };

  /// Throws InputError if the file is no training result, or the run diverged.
  TrainedModel(const Path& path, Which parameters, at::Device device);

  /// It has no data families, and its learned parameters stand at their guesses.
  const Problem& problem() const { return problem_; }
  /// The values that were learned, in the last window.
  Parameters learned() const;
  /// The settings that it was trained with.
  const Value& settings() const { return settings_; }

  /// Every field. Shapes: [n, axes] -> [fields, n], both float64 on the CPU.
  Tensor predict(const Tensor& points) const;
  /// How many of the points lie outside the domain, along an axis that is not periodic, or after
  /// the last window that was trained.
  int64_t count_outside(const Tensor& points) const;

 private:
  TrainedModel(const Hdf5Reader& result, Which parameters, at::Device device);

  Value settings_;
  Problem problem_;
  std::vector<TrainedWindow> windows_;  ///< Those that were reached.
};

}  // namespace residua
