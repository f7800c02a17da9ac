#pragma once

#include <memory>

#include "jobs/import/arranged_array.hpp"
#include "jobs/ranking/library.hpp"

namespace residua {

/// Scores further predictions against the proxies of a ranking, with no new solve.
class ProxyScorer {
 public:
  /// The library must outlive it. Shape: [C, task], with NaN in the cases that failed.
  ProxyScorer(const Library& library, const Tensor& proxies);

  /// |q - C w|^2, or NaN where a case failed or a prediction is not finite. Predictions are in the
  /// data set's units, on the models' grid or a finer one. Unless whole trajectories are compared,
  /// their last frame will do. Throws InputError. Shape: [C].
  Tensor operator()(const StoredArray& predictions, const StatedAxes& axes) const;

 private:
  /// Shape: [C, prediction].
  Tensor as_candidate(const StoredArray& predictions, const StatedAxes& axes) const;

  const Library& library_;
  Tensor ranked_;  // The indices of the R cases that have a proxy.
  std::unique_ptr<ProxySolver> solver_;
  Tensor proxies_;  // [R, n]
  Tensor weights_;  // [R, n]
};

}  // namespace residua
