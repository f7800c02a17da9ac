#pragma once
// Distances between many models from one Gram matrix, in place of a pass over the fields per pair.

#include "core/tensor.hpp"

namespace residua {

/// Up to so many models, work on the fields of each pair is affordable.
inline constexpr int64_t few_models = 64;

/// W^(1/2) (y_i - y_c). The origin c is the model of median norm, since a Gram matrix keeps only
/// half the digits of a distance from its origin. Shapes: [N, task], task -> [N, n].
Tensor centred_tasks(const Tensor& tasks, const Tensor& weights);

/// Z Z', by blocks of one triangle. Shapes: [N, n] -> [N, N].
Tensor gram_of(const Tensor& rows);

/// lower <= |y_j - y_i| <= upper, to a few roundings. Shapes: [N, N].
struct DistanceBounds {
  Tensor lower;
  Tensor upper;
};

/// Shapes: [N, task], task.
DistanceBounds distance_bounds(const Tensor& tasks, const Tensor& weights);

}  // namespace residua
