#pragma once

#include <vector>

#include "core/factored_metric.hpp"
#include "nets/factored_jacobian.hpp"
#include "nets/weights.hpp"

namespace residua {

/// How a layer's matrix enters J J', with A and D as in FactoredJacobian.
enum class GramForm {
  cheaper,        ///< For each layer, whichever of these takes fewer operations.
  factored,       ///< The sum over channels c, c' of (A_c A_c'^T) * (D_c D_c'^T).
  explicit_rows,  ///< Each row's derivative by the matrix, formed a few columns at a time.
};

/// The lower triangle of J J', where J stacks the blocks' rows and is taken by theta, and not by
/// the weights. Entries above the diagonal mean nothing. Beside the result and a copy of the
/// factors, memory is bounded whatever the number of parameters. The current team shares the
/// tiles. Shape: [rows, rows].
Tensor gram_matrix(const Weights& weights, const std::vector<FactoredJacobian>& blocks,
                   GramForm form = GramForm::cheaper);

/// The same for J B J'.
Tensor gram_matrix(const Weights& weights, const std::vector<FactoredJacobian>& blocks,
                   const FactoredMetric& metric, GramForm form = GramForm::cheaper);

/// About how many products J B J'q cost as much as that matrix.
double gram_cost(const std::vector<FactoredJacobian>& blocks);

}  // namespace residua
