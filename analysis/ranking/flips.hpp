#pragma once
// A pair of models flips where its order on one input is the reverse of that on the input before.
// A score that merely knows which model is better on the whole has no flips, or flips at random.

#include <vector>

#include "analysis/ranking/sample.hpp"

namespace residua {

struct FlipCounts {
  int64_t scored = 0;  ///< Flips of the scores' order.
  int64_t truly = 0;   ///< Flips of the losses' order.
  int64_t both = 0;    ///< Of both at once, and in the same direction.
};

/// Over all pairs and consecutive cases. NaN and exact ties never flip. Shapes: [C, N], [C, N].
FlipCounts count_flips(const Tensor& scores, const Tensor& losses);

/// The table "flips", over consecutive inputs within each batch.
Table flip_table(const std::vector<const Observation*>& batches,
                 const std::vector<Scoring>& scorings);

}  // namespace residua
