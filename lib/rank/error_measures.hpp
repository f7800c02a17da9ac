#pragma once
// Other objectives than the task's squared norm. Each compares a candidate with the corrected state
// w + delta, so none needs a new solve. Only the squared norms among them obey the gap identity.

#include <map>
#include <string>
#include <vector>

#include "core/tensor.hpp"

namespace residua {

/// The ten objectives, in the order of the documentation.
std::vector<std::string> error_measure_names();

/// Every candidate's error against `reference` under each objective, by name. A trajectory's frame
/// 0 is given, not predicted, and does not count. An objective is NaN where it has nothing to
/// measure: a band of modes that the grid lacks, or a relative error against zero.
///
/// The task's first `space_axes` axes are space, and a further one is the field.
/// Shapes: [N, state], state, task -> [N] each.
std::map<std::string, Tensor> measure_errors(const Tensor& states, const Tensor& reference,
                                             const Tensor& weights, int64_t space_axes);

}  // namespace residua
