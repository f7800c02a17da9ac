#pragma once

#include "equation/problem.hpp"
#include "io/result_file.hpp"
#include "nets/network.hpp"

namespace residua {

/// The network in a training result, which needs no other file.
class TrainedModel {
 public:
  enum class Which { last, averaged };

  /// Throws InputError if the file is no training result, or the run diverged.
  TrainedModel(const Path& path, Which parameters, at::Device device);

  const Problem& problem() const { return problem_; }
  /// The settings that it was trained with.
  const Value& settings() const { return settings_; }

  /// Every field. Shapes: [n, axes] -> [fields, n], both float64 on the CPU.
  Tensor predict(const Tensor& points) const;
  /// How many of the points lie outside the domain, along an axis that is not periodic.
  int64_t count_outside(const Tensor& points) const;

 private:
  TrainedModel(const Hdf5Reader& result, Which parameters, at::Device device);

  Value settings_;
  Problem problem_;
  Network network_;
  Tensor theta_;
};

}  // namespace residua
