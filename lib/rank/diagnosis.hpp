#pragma once
// Signs that a case's ranking rests on a wrong equation or on a poor anchor. Among over 64
// models, the central one is taken from an evenly spaced sample.

#include "core/tensor.hpp"

namespace residua {

/// How far the library as a whole lies from its equation, beside how far its models lie apart. Both
/// leave out models more than five median distances from the medoid, which would hide the rest.
struct Misfit {
  double correction = 0;  ///< |q - mean y|.
  double spread = 0;      ///< The root mean square of |y_i - mean y|.
};

/// Shapes: task, [N, task], task.
Misfit misfit_of(const Tensor& proxy, const Tensor& tasks, const Tensor& weights);

/// The model that drags the mean of the states away from the others, or `no_winner`. It is the
/// farthest from the most central, if the mean lies from that by more than a quarter of its norm
/// and three times the median distance. Shape: [N, state].
int64_t outlier_of(const Tensor& states);

}  // namespace residua
